/* The derivatives of collectives. Both modes pack their derivatives, exchange them, and unpack or add: the
 * tangent in the call's own pattern, and the adjoint in its transpose. */
#include "ebbtide_mpi_internal.h"

bool (*ebbtide_mpi_divert_exchange)(const Exchange* exchange, const void* in, void* out);

Exchange ebbtide_mpi_begin_exchange(const Call* call, Pattern pattern, int root, MPI_Comm comm) {
    ebbtide_mpi_head.where = call->where;
    Exchange exchange = {.pattern = pattern, .comm = comm, .root = root, .real_bytes = call->real_bytes};
    int joins_groups = 0;
    ebbtide_mpi_check(MPI_Comm_test_inter(comm, &joins_groups));
    if (joins_groups)
        ebbtide_mpi_fail("a collective on an intercommunicator has no derivative; join the groups with "
                         "MPI_Intercomm_merge");
    ebbtide_mpi_check(MPI_Comm_rank(comm, &exchange.rank));
    ebbtide_mpi_check(MPI_Comm_size(comm, &exchange.size));
    /* As a ring of messages, which adds up to nothing once every rank has been here. */
    const int size = exchange.size, rank = exchange.rank;
    ebbtide_mpi_head.traffic += ebbtide_mpi_hash(rank, (rank + 1) % size, -size) -
                                ebbtide_mpi_hash((rank + size - 1) % size, rank, -size);
    return exchange;
}

Side ebbtide_mpi_side(const Call* call, int blocks, int count, const int* counts, const int* displs,
                      MPI_Datatype type) {
    Side side = {.blocks = blocks, .count = count, .counts = counts, .displs = displs};
    for (int k = 0; k < (counts ? blocks : 1); k++)
        side.layout = ebbtide_mpi_real_layout(type, counts ? counts[k] : count, call);
    return side;
}

static int64_t block_bytes(const Side* side, int k) {
    return (side->counts ? side->counts[k] : side->count) * side->layout->reals.bytes;
}

int64_t ebbtide_mpi_side_bytes(const Side* side) {
    int64_t bytes = 0;
    for (int k = 0; k < side->blocks; k++) bytes += block_bytes(side, k);
    return bytes;
}

static void move_side(Move move, const Side* side, int real_bytes, char* buffer, char* staged) {
    int64_t item = side->first;
    for (int k = 0; k < side->blocks; k++) {
        if (side->displs) item = side->displs[k];
        ebbtide_mpi_move_derivative(move, side->layout, real_bytes, buffer, item, staged,
                                    block_bytes(side, k));
        staged += block_bytes(side, k);
        item += side->counts ? side->counts[k] : side->count;
    }
}

/* A side's reals, block after block. */
typedef struct {
    void* reals;
    int count;            /* of the first block */
    int *counts, *displs; /* if the exchange is uneven */
} Packed;

static Packed new_packed(const Exchange* exchange, const Side* side) {
    const int real_bytes = exchange->real_bytes;
    Packed packed = {ebbtide_mpi_stage(ebbtide_mpi_side_bytes(side)), 0, NULL, NULL};
    if (side->blocks > 0) packed.count = ebbtide_mpi_count(block_bytes(side, 0), real_bytes);
    if (!exchange->is_uneven) return packed;
    packed.counts = ebbtide_mpi_stage(side->blocks * (int64_t)(2 * sizeof(int)));
    packed.displs = packed.counts + side->blocks;
    int64_t offset = 0;
    for (int k = 0; k < side->blocks; offset += block_bytes(side, k++)) {
        packed.counts[k] = ebbtide_mpi_count(block_bytes(side, k), real_bytes);
        packed.displs[k] = ebbtide_mpi_count(offset, real_bytes);
    }
    return packed;
}

static void free_packed(const Packed* packed) {
    ebbtide_free(packed->reals);
    ebbtide_free(packed->counts);
}

static int pass_unevenly(const Exchange* x, Pattern pattern, Packed in, Packed out) {
    MPI_Datatype real = ebbtide_mpi_real(x->real_bytes);
    switch (pattern) {
    case GATHER:
        return MPI_Gatherv(in.reals, in.count, real, out.reals, out.counts, out.displs, real, x->root,
                           x->comm);
    case SCATTER:
        return MPI_Scatterv(in.reals, in.counts, in.displs, real, out.reals, out.count, real, x->root,
                            x->comm);
    case ALLGATHER:
        return MPI_Allgatherv(in.reals, in.count, real, out.reals, out.counts, out.displs, real, x->comm);
    case REDUCE_SCATTER: return MPI_Reduce_scatter(in.reals, out.reals, in.counts, real, MPI_SUM, x->comm);
    default:
        return MPI_Alltoallv(in.reals, in.counts, in.displs, real, out.reals, out.counts, out.displs, real,
                             x->comm);
    }
}

static int pass_evenly(const Exchange* x, Pattern pattern, Packed in, Packed out) {
    MPI_Datatype real = ebbtide_mpi_real(x->real_bytes);
    switch (pattern) {
    case BCAST:
        if (x->rank == x->root) ebbtide_fill(out.reals, in.reals, (size_t)out.count * (size_t)x->real_bytes);
        return MPI_Bcast(out.reals, out.count, real, x->root, x->comm);
    case REDUCE: return MPI_Reduce(in.reals, out.reals, in.count, real, MPI_SUM, x->root, x->comm);
    case ALLREDUCE: return MPI_Allreduce(in.reals, out.reals, in.count, real, MPI_SUM, x->comm);
    case GATHER: return MPI_Gather(in.reals, in.count, real, out.reals, out.count, real, x->root, x->comm);
    case SCATTER: return MPI_Scatter(in.reals, in.count, real, out.reals, out.count, real, x->root, x->comm);
    case ALLGATHER: return MPI_Allgather(in.reals, in.count, real, out.reals, out.count, real, x->comm);
    case REDUCE_SCATTER:
        return MPI_Reduce_scatter_block(in.reals, out.reals, out.count, real, MPI_SUM, x->comm);
    default: return MPI_Alltoall(in.reals, in.count, real, out.reals, out.count, real, x->comm);
    }
}

static void pass(const Exchange* exchange, bool is_adjoint, Packed in, Packed out) {
    static const Pattern transposes[] = {[BCAST] = REDUCE,
                                         [REDUCE] = BCAST,
                                         [ALLREDUCE] = ALLREDUCE,
                                         [GATHER] = SCATTER,
                                         [SCATTER] = GATHER,
                                         [ALLGATHER] = REDUCE_SCATTER,
                                         [REDUCE_SCATTER] = ALLGATHER,
                                         [ALLTOALL] = ALLTOALL};
    if (ebbtide_mpi_divert_exchange && ebbtide_mpi_divert_exchange(exchange, in.reals, out.reals)) return;
    if (exchange->pattern == SCAN || exchange->pattern == EXSCAN) {
        ebbtide_mpi_scan_derivatives(exchange, is_adjoint, in.reals, out.reals);
        return;
    }
    const Pattern pattern = is_adjoint ? transposes[exchange->pattern] : exchange->pattern;
    if (!is_adjoint) ebbtide_mpi_weigh(exchange, in.reals);
    ebbtide_mpi_check((exchange->is_uneven ? pass_unevenly : pass_evenly)(exchange, pattern, in, out));
    if (is_adjoint) ebbtide_mpi_weigh(exchange, out.reals);
}

static void exchange_derivatives(const Exchange* exchange, bool is_adjoint, void* send, void* recv) {
    if (exchange->is_in_place) send = recv;
    if (exchange->drops_result) recv = NULL;
    const Packed from = new_packed(exchange, &exchange->from), to = new_packed(exchange, &exchange->to);
    if (is_adjoint) {
        move_side(TAKE, &exchange->to, exchange->real_bytes, recv, to.reals);
        pass(exchange, true, to, from);
        move_side(ADD, &exchange->from, exchange->real_bytes, send, from.reals);
    } else {
        move_side(PACK, &exchange->from, exchange->real_bytes, send, from.reals);
        pass(exchange, false, from, to);
        move_side(UNPACK, &exchange->to, exchange->real_bytes, recv, to.reals);
    }
    free_packed(&from);
    free_packed(&to);
}

static void push_numbers(ebbtide_tape* tape, const int* numbers, int count) {
    if (numbers) ebbtide_push_array(tape, numbers, count * (int64_t)sizeof(int));
}

static void* pop_staged(ebbtide_tape* tape, int64_t bytes) {
    void* staged = ebbtide_mpi_stage(bytes);
    ebbtide_fill(staged, NULL, (size_t)bytes); /* a pop compares before it writes */
    ebbtide_pop_array(tape, staged, bytes);
    return staged;
}

/* The pointers that were pushed only tell which arrays there are. */
static void pop_numbers(ebbtide_tape* tape, Side* side) {
    if (side->displs) side->displs = pop_staged(tape, side->blocks * (int64_t)sizeof(int));
    if (side->counts) side->counts = pop_staged(tape, side->blocks * (int64_t)sizeof(int));
}

void ebbtide_mpi_end_exchange(const Call* call, Exchange* exchange, const void* sendd, void* recvd) {
    if (call->form == TANGENT) {
        exchange_derivatives(exchange, false, (void*)sendd, recvd);
    } else {
        ebbtide_mpi_head.keeps_layouts = true;
        ebbtide_push_array(call->tape, exchange->weights, ebbtide_mpi_weight_bytes(exchange));
        push_numbers(call->tape, exchange->from.counts, exchange->from.blocks);
        push_numbers(call->tape, exchange->from.displs, exchange->from.blocks);
        push_numbers(call->tape, exchange->to.counts, exchange->to.blocks);
        push_numbers(call->tape, exchange->to.displs, exchange->to.blocks);
        ebbtide_push_bytes(call->tape, exchange, sizeof *exchange);
        ebbtide_push_pointer(call->tape, call->where);
    }
    ebbtide_free(exchange->weights);
}

void ebbtide_mpi_reverse_exchange(void* sendb, void* recvb, ebbtide_tape* tape) {
    Exchange exchange;
    ebbtide_mpi_head.where = ebbtide_pop_pointer(tape);
    ebbtide_pop_bytes(tape, &exchange, sizeof exchange);
    pop_numbers(tape, &exchange.to);
    pop_numbers(tape, &exchange.from);
    if (exchange.weights) exchange.weights = pop_staged(tape, ebbtide_mpi_weight_bytes(&exchange));
    exchange_derivatives(&exchange, true, sendb, recvb);
    const void* const popped[] = {exchange.weights, exchange.from.counts, exchange.from.displs,
                                  exchange.to.counts, exchange.to.displs};
    for (size_t k = 0; k < sizeof popped / sizeof *popped; k++) ebbtide_free(popped[k]);
}
