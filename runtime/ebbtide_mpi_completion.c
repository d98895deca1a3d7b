/* Waits, tests and probes. In a replay each has the outcome that it had in the first sweep. */
#include "ebbtide_mpi_internal.h"

#include <string.h>

typedef enum { ALL, ANY, SOME } Quorum;
enum { NOT_YET = -1, NONE_ACTIVE = -2 }; /* outcomes beside the number of completed requests */

typedef struct {
    int count;
    MPI_Request* requests; /* those that are really in flight */
    Transfer** transfers;
    int* indices; /* of the completed, with their statuses in the same order */
    MPI_Status* statuses;
    int* rank_of_open; /* for each open transfer, its place in `indices`, or -1 */
} Batch;

static Batch new_batch(Form form, int count, const MPI_Request* requests) {
    if (count < 0) ebbtide_mpi_fail("the count of requests is negative: %d", count);
    const size_t n = (size_t)count + 1, open = (size_t)ebbtide_mpi_open.count;
    Batch batch = {.count = count};
    batch.transfers = (Transfer**)ebbtide_mpi_stage(
        (int64_t)(n * (sizeof(Transfer*) + sizeof(MPI_Status) + sizeof(MPI_Request) + sizeof(int)) +
                  open * sizeof(int)));
    batch.statuses = (MPI_Status*)(batch.transfers + n);
    batch.requests = (MPI_Request*)(batch.statuses + n);
    batch.indices = (int*)(batch.requests + n);
    batch.rank_of_open = batch.indices + n;
    memset(batch.statuses, 0, n * sizeof(MPI_Status));
    memset(batch.rank_of_open, -1, open * sizeof(int));
    ebbtide_mpi_claim(form, count, requests, batch.transfers);
    for (int k = 0; k < count; k++) {
        batch.requests[k] = batch.transfers[k] ? batch.transfers[k]->request : requests[k];
        batch.indices[k] = k;
    }
    return batch;
}

static int ask_mpi(const Batch* batch, Quorum quorum, bool blocks) {
    const int count = batch->count;
    int flag = 1, done = count;
    if (quorum == ALL) {
        ebbtide_mpi_check(blocks ? MPI_Waitall(count, batch->requests, batch->statuses)
                                 : MPI_Testall(count, batch->requests, &flag, batch->statuses));
    } else if (quorum == ANY) {
        ebbtide_mpi_check(blocks
                              ? MPI_Waitany(count, batch->requests, batch->indices, batch->statuses)
                              : MPI_Testany(count, batch->requests, batch->indices, &flag, batch->statuses));
        done = batch->indices[0] == MPI_UNDEFINED ? MPI_UNDEFINED : 1;
    } else {
        ebbtide_mpi_check((blocks ? MPI_Waitsome : MPI_Testsome)(count, batch->requests, &done,
                                                                 batch->indices, batch->statuses));
        flag = done != 0;
    }
    return !flag ? NOT_YET : done == MPI_UNDEFINED ? NONE_ACTIVE : done;
}

static void note_outcome(const Batch* batch, Quorum quorum, int outcome) {
    if (quorum == ALL || outcome < 0) ebbtide_mpi_note((Choice){outcome, 0});
    for (int k = 0; quorum != ALL && k < outcome; k++) ebbtide_mpi_note((Choice){outcome, batch->indices[k]});
}

static int repeat_outcome(const Batch* batch, Quorum quorum) {
    const Choice first = ebbtide_mpi_recall();
    if (first.first == NOT_YET) return NOT_YET;
    if (quorum == ALL || first.first == NONE_ACTIVE) return ask_mpi(batch, quorum, true);
    for (int k = 0; k < first.first; k++) {
        const int index = k == 0 ? first.second : ebbtide_mpi_recall().second;
        if (k >= batch->count || index < 0 || index >= batch->count)
            ebbtide_mpi_fail("a replayed step makes other MPI calls than it did at first");
        batch->indices[k] = index;
        ebbtide_mpi_check(MPI_Wait(&batch->requests[index], &batch->statuses[k]));
    }
    return first.first;
}

/* In the order of their posting, so that none counts as overtaken by another of the same call. */
static void complete_transfers(const Call* call, const Batch* batch, int outcome, MPI_Request* requests) {
    for (int k = 0; k < outcome; k++) {
        const int index = batch->indices[k];
        const Transfer* transfer = batch->transfers[index];
        if (transfer) batch->rank_of_open[transfer - ebbtide_mpi_open.items] = k;
        if (!transfer || !transfer->is_persistent) requests[index] = batch->requests[index];
    }
    int taped = 0;
    for (int64_t k = 0; k < ebbtide_mpi_open.count; k++) {
        if (batch->rank_of_open[k] < 0) continue;
        ebbtide_mpi_complete(&ebbtide_mpi_open.items[k], &batch->statuses[batch->rank_of_open[k]],
                             call->tape);
        taped += ebbtide_mpi_open.items[k].form == FORWARD;
    }
    if (call->form == FORWARD) ebbtide_push_int(call->tape, taped);
    ebbtide_mpi_settle();
}

/* `indices` and `statuses` may be null. */
static int complete(const Call* call, Quorum quorum, bool blocks, int count, MPI_Request* requests,
                    int* indices, MPI_Status* statuses) {
    ebbtide_mpi_head.where = call->where;
    const Batch batch = new_batch(call->form, count, requests);
    const bool is_choice = call->form != TANGENT && (quorum != ALL || !blocks);
    const bool repeats = is_choice && ebbtide_mpi_is_replaying();
    const int outcome = repeats ? repeat_outcome(&batch, quorum) : ask_mpi(&batch, quorum, blocks);
    if (is_choice && !repeats) note_outcome(&batch, quorum, outcome);
    complete_transfers(call, &batch, outcome, requests);
    const int told = outcome == NONE_ACTIVE && quorum == ANY ? 1 : outcome;
    if (indices && outcome > 0) memcpy(indices, batch.indices, (size_t)outcome * sizeof *indices);
    if (statuses && told > 0) memcpy(statuses, batch.statuses, (size_t)told * sizeof *statuses);
    ebbtide_free((void*)batch.transfers);
    return outcome;
}

static MPI_Status* one(MPI_Status* status) { return status == MPI_STATUS_IGNORE ? NULL : status; }
static MPI_Status* many(MPI_Status* statuses) { return statuses == MPI_STATUSES_IGNORE ? NULL : statuses; }

/* In these, a null `flag` makes it a wait. */
static void all(const Call* call, int count, MPI_Request* requests, int* flag, MPI_Status* statuses) {
    const int outcome = complete(call, ALL, !flag, count, requests, NULL, statuses);
    if (flag) *flag = outcome != NOT_YET;
}

static void any(const Call* call, int count, MPI_Request* requests, int* index, int* flag,
                MPI_Status* status) {
    const int outcome = complete(call, ANY, !flag, count, requests, index, status);
    if (outcome < 0) *index = MPI_UNDEFINED;
    if (flag) *flag = outcome != NOT_YET;
}

static void some(const Call* call, bool blocks, int count, MPI_Request* requests, int* done, int* indices,
                 MPI_Status* statuses) {
    const int outcome = complete(call, SOME, blocks, count, requests, indices, statuses);
    *done = outcome == NOT_YET ? 0 : outcome == NONE_ACTIVE ? MPI_UNDEFINED : outcome;
}

static void reverse_completions(ebbtide_tape* tape) {
    for (int count = ebbtide_pop_int(tape); count > 0; count--) ebbtide_mpi_reverse_completion(NULL, tape);
}

#define COMPLETION(name, ...)                                                                                \
    REQUEST_FORMS(name, __VA_ARGS__)                                                                         \
    void ebbtide_mpi_##name##_bwd(ebbtide_tape* tape) { reverse_completions(tape); }

COMPLETION(wait, (MPI_Request * request, MPI_Status* status), all, 1, request, NULL, one(status))
COMPLETION(test, (MPI_Request * request, int* flag, MPI_Status* status), all, 1, request, flag, one(status))
COMPLETION(waitall, (int count, MPI_Request* requests, MPI_Status* statuses), all, count, requests, NULL,
           many(statuses))
COMPLETION(testall, (int count, MPI_Request* requests, int* flag, MPI_Status* statuses), all, count, requests,
           flag, many(statuses))
COMPLETION(waitany, (int count, MPI_Request* requests, int* index, MPI_Status* status), any, count, requests,
           index, NULL, one(status))
COMPLETION(testany, (int count, MPI_Request* requests, int* index, int* flag, MPI_Status* status), any, count,
           requests, index, flag, one(status))
COMPLETION(waitsome, (int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses), some,
           true, count, requests, done, indices, many(statuses))
COMPLETION(testsome, (int count, MPI_Request* requests, int* done, int* indices, MPI_Status* statuses), some,
           false, count, requests, done, indices, many(statuses))

/* A null `flag` makes it block. */
static void probe(Form form, int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status,
                  const char* where) {
    ebbtide_mpi_head.where = where;
    const bool is_choice =
        form == PLAIN && source != MPI_PROC_NULL && (flag || source == MPI_ANY_SOURCE || tag == MPI_ANY_TAG);
    MPI_Status own;
    if (!one(status)) status = &own;
    if (is_choice && ebbtide_mpi_is_replaying()) {
        const Choice choice = ebbtide_mpi_recall();
        if (flag) *flag = choice.first != MPI_PROC_NULL;
        if (!flag || *flag) ebbtide_mpi_check(MPI_Probe(choice.first, choice.second, comm, status));
        return;
    }
    ebbtide_mpi_head.has_taken_any_source |= source == MPI_ANY_SOURCE;
    ebbtide_mpi_check(flag ? MPI_Iprobe(source, tag, comm, flag, status)
                           : MPI_Probe(source, tag, comm, status));
    if (is_choice)
        ebbtide_mpi_note(!flag || *flag ? (Choice){status->MPI_SOURCE, status->MPI_TAG}
                                        : (Choice){MPI_PROC_NULL, 0});
}

/* Only the datatype tells whether a probed message holds tangents, so its status bears this mark until
 * MPI_Get_count, in a field that probes leave alone. Stale marks differ. */
static int probe_mark(void) { return -0x45420000 - (int)(ebbtide_mpi_head.number & 0xFFFFFF); }

void ebbtide_mpi_probe(int source, int tag, MPI_Comm comm, MPI_Status* status, const char* where) {
    probe(PLAIN, source, tag, comm, NULL, status, where);
}

void ebbtide_mpi_iprobe(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status,
                        const char* where) {
    probe(PLAIN, source, tag, comm, flag, status, where);
}

void ebbtide_mpi_iprobe_d(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status,
                          const char* where) {
    probe(TANGENT, source, tag, comm, flag, status, where);
    if (one(status) && (!flag || *flag)) status->MPI_ERROR = probe_mark();
}

void ebbtide_mpi_probe_d(int source, int tag, MPI_Comm comm, MPI_Status* status, const char* where) {
    ebbtide_mpi_iprobe_d(source, tag, comm, NULL, status, where);
}

void ebbtide_mpi_get_count_d(const MPI_Status* status, MPI_Datatype type, int* count, const char* where) {
    ebbtide_mpi_head.where = where;
    ebbtide_mpi_check(MPI_Get_count(status, type, count));
    if (status->MPI_ERROR != probe_mark()) return;
    const Layout* layout = ebbtide_mpi_layout(type);
    MPI_Count bytes = 0;
    ebbtide_mpi_check(MPI_Get_elements_x(status, MPI_BYTE, &bytes));
    if (layout->reals.bytes == 0 || bytes == 0 || (layout->real_bytes == 0 && bytes % 8 != 0)) return;
    if (layout->real_bytes <= 0)
        ebbtide_mpi_fail(
            "a probe cannot tell how much of a message of raw bytes, or of reals of two sizes, is "
            "tangents; give it the datatype of its elements, or send its length first");
    const int64_t values = ebbtide_mpi_value_bytes(layout, bytes);
    *count = values % layout->whole.bytes == 0 ? (int)(values / layout->whole.bytes) : MPI_UNDEFINED;
}
