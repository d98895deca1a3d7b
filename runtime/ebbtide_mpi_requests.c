/* The requests that are open, and the persistent ones. The program holds MPI's own handles, so that it may
 * copy them and mix them with others. */
#include "ebbtide_mpi_internal.h"

typedef struct {
    Transfer pattern;
    int64_t epoch; /* of its making */
    bool is_freed; /* by the program, or made by a replay; it goes when the derivative ends */
} Persistent;

Transfers ebbtide_mpi_open;
static LIST(Persistent) persistent;

static const void* place_of(const MPI_Request* requests, int k) {
    const MPI_Fint* fortran = ebbtide_mpi_head.fortran_requests;
    return fortran ? (const void*)&fortran[k] : (const void*)&requests[k];
}

void ebbtide_mpi_begin_request(const Call* call, const Message* message, MPI_Request* request) {
    const Transfer described = ebbtide_mpi_describe(call, message);
    Transfer* transfer = APPEND(ebbtide_mpi_open);
    *transfer = described;
    ebbtide_mpi_post(transfer);
    *request = transfer->handle = transfer->request;
    transfer->place = place_of(request, 0);
    if (call->form == FORWARD) ebbtide_push_long(call->tape, transfer->serial);
}

/* Arrays of requests tend to be in the order of their making, so each search starts where the last ended. */
static Persistent* find_persistent(MPI_Request handle) {
    static int64_t next;
    for (int64_t tries = 0; tries < persistent.count; tries++) {
        if (next >= persistent.count) next = 0;
        Persistent* known = &persistent.items[next++];
        if (known->pattern.handle == handle) return known;
    }
    return NULL;
}

void ebbtide_mpi_init_request(const Call* call, const Message* message, MPI_Request* request) {
    Transfer pattern = ebbtide_mpi_describe(call, message);
    const Message m = *message;
    ebbtide_mpi_check(m.mode == RECEIVE
                          ? MPI_Recv_init(m.buffer, m.count, m.type, m.peer, m.tag, m.comm, request)
                          : (m.mode == SYNCHRONOUS ? MPI_Ssend_init
                             : m.mode == BUFFERED
                                 ? MPI_Bsend_init
                                 : MPI_Send_init)(m.buffer, m.count, m.type, m.peer, m.tag, m.comm, request));
    pattern.handle = *request;
    pattern.is_persistent = ebbtide_mpi_head.keeps_layouts = true;
    Persistent* stale = find_persistent(*request);
    *(stale ? stale : APPEND(persistent)) =
        (Persistent){pattern, ebbtide_mpi_epoch(), ebbtide_mpi_is_replaying()};
}

/* Its envelope is unknown. It counts as open, but adds nothing to the traffic. */
static Transfer foreign_pattern(const char* where, MPI_Request handle) {
    return (Transfer){.message = {.mode = STANDARD, .peer = MPI_PROC_NULL},
                      .where = where,
                      .handle = handle,
                      .is_persistent = true};
}

static void start_all(const Call* call, int count, MPI_Request* requests) {
    ebbtide_mpi_head.where = call->where;
    int taped = 0;
    for (int k = 0; k < count; k++) {
        const Persistent* known = find_persistent(requests[k]);
        if (!known && call->form != PLAIN)
            ebbtide_mpi_fail(
                "this persistent request was not made within this call of the derivative, so its "
                "buffer's derivative is unknown; make and free it within the head");
        Transfer transfer = known ? known->pattern : foreign_pattern(call->where, requests[k]);
        if (transfer.form != PLAIN && transfer.form != call->form)
            ebbtide_mpi_fail("this request carries a derivative, from %s, but is started as if it did not",
                             transfer.where);
        transfer.where = call->where;
        transfer.place = place_of(requests, k);
        ebbtide_mpi_post(&transfer);
        *APPEND(ebbtide_mpi_open) = transfer;
        if (transfer.form != FORWARD) continue;
        ebbtide_push_long(call->tape, transfer.serial);
        taped++;
    }
    if (call->form == FORWARD) ebbtide_push_int(call->tape, taped);
}

static Transfer* find_open(MPI_Request handle, const void* place, bool is_plain, int64_t* next) {
    for (int64_t tries = 0; tries < ebbtide_mpi_open.count; tries++) {
        if (*next >= ebbtide_mpi_open.count) *next = 0;
        Transfer* open = &ebbtide_mpi_open.items[(*next)++];
        if (open->handle != handle || open->is_claimed) continue;
        if (place ? open->place != place || (is_plain && open->form != PLAIN)
                  : is_plain != (open->form == PLAIN))
            continue;
        open->is_claimed = true;
        return open;
    }
    return NULL;
}

/* MPI may give one handle to all requests that were complete at once. Any of those would do, but the one that
 * was started in the same variable gives the right line if another is forgotten. */
void ebbtide_mpi_claim(Form form, int count, const MPI_Request* requests, Transfer** found) {
    int64_t next = 0;
    for (int k = 0; k < count; k++)
        found[k] = requests[k] == MPI_REQUEST_NULL
                       ? NULL
                       : find_open(requests[k], place_of(requests, k), form == PLAIN, &next);
    next = 0;
    for (int k = 0; k < count; k++) {
        if (found[k] || requests[k] == MPI_REQUEST_NULL) continue;
        if (form != PLAIN) found[k] = find_open(requests[k], NULL, false, &next);
        if (!found[k]) found[k] = find_open(requests[k], NULL, true, &next);
    }
}

void ebbtide_mpi_settle(void) {
    int64_t kept = 0;
    for (int64_t k = 0; k < ebbtide_mpi_open.count; k++) {
        Transfer* transfer = &ebbtide_mpi_open.items[k];
        transfer->is_claimed = false;
        if (transfer->is_done) continue;
        if (kept < k) ebbtide_mpi_open.items[kept] = *transfer;
        kept++;
    }
    ebbtide_mpi_open.count = kept;
}

/* A send that is freed counts as complete. */
static void abandon(Transfer* transfer, ebbtide_tape* tape) {
    const bool is_receive = transfer->message.mode == RECEIVE && transfer->message.peer != MPI_PROC_NULL;
    if (is_receive && transfer->form != PLAIN)
        ebbtide_mpi_fail("the receive from %s is freed before it is complete, so its derivative cannot be "
                         "placed; wait for it",
                         transfer->where);
    if (transfer->staged)
        ebbtide_mpi_detach_send(transfer->request, transfer->staged);
    else if (!transfer->is_persistent || transfer->request != transfer->handle)
        ebbtide_mpi_check(MPI_Request_free(&transfer->request));
    transfer->staged = NULL;
    transfer->is_done = true;
    if (!is_receive) ebbtide_mpi_complete(transfer, NULL, tape);
}

static void free_request(const Call* call, MPI_Request* request) {
    ebbtide_mpi_head.where = call->where;
    Transfer* open = NULL;
    ebbtide_mpi_claim(call->form, 1, request, &open);
    Persistent* known = find_persistent(*request);
    if (open) abandon(open, call->tape);
    if (call->form == FORWARD) ebbtide_push_int(call->tape, open && open->form == FORWARD);
    const bool is_gone = open && !open->is_persistent;
    ebbtide_mpi_settle();
    if (is_gone) {
        *request = MPI_REQUEST_NULL;
    } else if (known ? known->epoch == ebbtide_mpi_epoch() : ebbtide_mpi_epoch() == 0) {
        if (known) *known = persistent.items[--persistent.count];
        ebbtide_mpi_check(MPI_Request_free(request));
    } else {
        /* A replay from an earlier checkpoint may start it again. */
        if (!known) {
            known = APPEND(persistent);
            *known = (Persistent){.pattern = foreign_pattern(call->where, *request)};
        }
        known->is_freed = true;
        *request = MPI_REQUEST_NULL;
    }
}

/* A passive request may outlive the head, or be completed by MPI's own call. */
void ebbtide_mpi_require_completion(void) {
    for (int64_t k = 0; k < ebbtide_mpi_open.count; k++) {
        const Transfer* open = &ebbtide_mpi_open.items[k];
        if (open->form == PLAIN) continue;
        ebbtide_mpi_head.where = open->where;
        ebbtide_mpi_fail("this request is never completed: its %s is still open when the head ends; wait for "
                         "it within the head",
                         open->message.mode == RECEIVE ? "receive" : "send");
    }
    ebbtide_mpi_open.count = 0;
}

void ebbtide_mpi_forget_requests(void) {
    for (int64_t k = 0; k < persistent.count; k++)
        if (persistent.items[k].is_freed)
            ebbtide_mpi_check(MPI_Request_free(&persistent.items[k].pattern.handle));
    RELEASE(persistent);
    RELEASE(ebbtide_mpi_open);
}

void ebbtide_mpi_startall_bwd(ebbtide_tape* tape) {
    for (int count = ebbtide_pop_int(tape); count > 0; count--)
        ebbtide_mpi_reverse_start(ebbtide_pop_long(tape), NULL);
}

void ebbtide_mpi_start_bwd(ebbtide_tape* tape) { ebbtide_mpi_startall_bwd(tape); }
void ebbtide_mpi_request_free_bwd(ebbtide_tape* tape) { ebbtide_mpi_waitall_bwd(tape); }

REQUEST_FORMS(start, (MPI_Request * request), start_all, 1, request)
REQUEST_FORMS(startall, (int count, MPI_Request* requests), start_all, count, requests)
REQUEST_FORMS(request_free, (MPI_Request * request), free_request, request)
