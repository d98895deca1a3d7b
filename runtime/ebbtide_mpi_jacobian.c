/* A Jacobian whose head passes messages: how its ranks talk, and what a reduction does to sets of columns. */
#include "ebbtide_mpi_internal.h"
#include "ebbtide_sparsity.h"

#include <string.h>

static int64_t most(int64_t value) {
    MPI_Request request;
    ebbtide_mpi_head.where = "a Jacobian";
    ebbtide_mpi_check(
        MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MAX, ebbtide_mpi_whole_team(), &request));
    ebbtide_mpi_await_team(&request);
    return value;
}

/* Sets where each rank's part starts, and returns room for them all. */
static int64_t* lay_end_to_end(const int* counts, int* starts, int size) {
    int64_t total = 0;
    for (int rank = 0; rank < size; total += counts[rank++]) starts[rank] = ebbtide_mpi_count(total, 1);
    return ebbtide_zeros((size_t)total, sizeof(int64_t));
}

static void exchange_lists(const Numbers* to, Numbers* from) {
    MPI_Comm comm = ebbtide_mpi_whole_team();
    int size = 0;
    ebbtide_mpi_check(MPI_Comm_size(comm, &size));
    int* const sent = ebbtide_zeros(4 * (size_t)size, sizeof(int));
    int *const sent_at = sent + size, *const received = sent_at + size, *const received_at = received + size;
    for (int rank = 0; rank < size; rank++) sent[rank] = ebbtide_mpi_count((int64_t)to[rank].count, 1);
    ebbtide_mpi_check(MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, comm));
    int64_t* const out = lay_end_to_end(sent, sent_at, size);
    int64_t* const in = lay_end_to_end(received, received_at, size);
    for (int rank = 0; rank < size; rank++)
        if (sent[rank] > 0) memcpy(out + sent_at[rank], to[rank].items, to[rank].count * sizeof *out);
    ebbtide_mpi_check(
        MPI_Alltoallv(out, sent, sent_at, MPI_INT64_T, in, received, received_at, MPI_INT64_T, comm));
    for (int rank = 0; rank < size; rank++)
        for (int k = 0; k < received[rank]; k++) EBBTIDE_APPEND(from[rank], in[received_at[rank] + k]);
    free(sent);
    free(out);
    free(in);
}

/* Whatever the operation, a result may depend on every operand. */
static bool unite_operands(const Exchange* x, const void* in, void* out) {
    const bool is_scan = x->pattern == SCAN || x->pattern == EXSCAN;
    if (!ebbtide_has_open_sets() ||
        (!is_scan && x->pattern != REDUCE && x->pattern != ALLREDUCE && x->pattern != REDUCE_SCATTER))
        return false;
    const int length = ebbtide_mpi_count(ebbtide_mpi_side_bytes(&x->from), x->real_bytes);
    void* const all = ebbtide_zeros((size_t)length * (size_t)x->size, (size_t)x->real_bytes);
    MPI_Datatype real = ebbtide_mpi_real(x->real_bytes);
    ebbtide_mpi_check(MPI_Allgather(in, length, real, all, length, real, x->comm));
    Side before = x->from;
    before.blocks = x->pattern == REDUCE_SCATTER ? x->rank : 0;
    const int64_t first = ebbtide_mpi_side_bytes(&before) / x->real_bytes;
    const int ranks = !is_scan ? x->size : x->pattern == SCAN ? x->rank + 1 : x->rank;
    for (int64_t k = 0; k < ebbtide_mpi_side_bytes(&x->to) / x->real_bytes; k++) {
        double set = 0;
        for (int64_t rank = 0; rank < ranks; rank++)
            set = ebbtide_unite(set, ebbtide_real_at(all, rank * length + first + k, x->real_bytes), 0, 0);
        ebbtide_set_real(out, k, x->real_bytes, set);
    }
    free(all);
    return true;
}

void ebbtide_mpi_share_jacobian(ebbtide_jacobian* jacobian) {
    MPI_Comm comm = ebbtide_mpi_whole_team();
    if (comm == MPI_COMM_NULL) return;
    Ranks* const team = &jacobian->plan->team;
    *team = (Ranks){.exchange = exchange_lists, .most = most};
    ebbtide_mpi_check(MPI_Comm_rank(comm, &team->rank));
    ebbtide_mpi_check(MPI_Comm_size(comm, &team->size));
    ebbtide_mpi_divert_exchange = unite_operands;
}
