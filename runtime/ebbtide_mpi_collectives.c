/* The forms of the collectives. Each makes the program's own call, so that values keep their bits, and
 * describes it as an Exchange. What MPI ignores on a rank is not looked at. */
#include "ebbtide_mpi_internal.h"

#include <string.h>

/* One buffer of a call, with its counts. */
typedef struct {
    void *values, *derivative;
    int count;
    const int *counts, *displs;
    MPI_Datatype type;
} Buffer;

static Side one_block(const Call* call, Buffer buffer) {
    return ebbtide_mpi_side(call, 1, buffer.count, NULL, NULL, buffer.type);
}

static Side all_blocks(const Call* call, const Exchange* exchange, Buffer buffer) {
    return ebbtide_mpi_side(call, exchange->size, buffer.count, buffer.counts, buffer.displs, buffer.type);
}

static Side own_block(const Side* all, int rank) {
    return (Side){.layout = all->layout,
                  .blocks = 1,
                  .count = all->counts ? all->counts[rank] : all->count,
                  .first = all->displs ? all->displs[rank] : (int64_t)rank * all->count};
}

static void broadcast(const Call* call, Buffer buffer, int root, MPI_Comm comm) {
    Exchange exchange = ebbtide_mpi_begin_exchange(call, BCAST, root, comm);
    exchange.to = one_block(call, buffer);
    if (exchange.rank == root) {
        exchange.from = exchange.to;
        exchange.drops_result = true;
    }
    ebbtide_mpi_check(MPI_Bcast(buffer.values, buffer.count, buffer.type, root, comm));
    ebbtide_mpi_end_exchange(call, &exchange, buffer.derivative, buffer.derivative);
}

void ebbtide_mpi_bcast_d(void* buffer, void* bufferd, int count, MPI_Datatype type, int root, MPI_Comm comm,
                         EBBTIDE_SITE) {
    broadcast(TANGENT_CALL, (Buffer){buffer, bufferd, count, NULL, NULL, type}, root, comm);
}

void ebbtide_mpi_bcast_fwd(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm,
                           EBBTIDE_TAPED_SITE) {
    broadcast(FORWARD_CALL, (Buffer){buffer, NULL, count, NULL, NULL, type}, root, comm);
}

void ebbtide_mpi_bcast_bwd(void* bufferb, ebbtide_tape* tape) {
    ebbtide_mpi_reverse_exchange(bufferb, bufferb, tape);
}

static int move_values(const Exchange* x, Buffer s, Buffer r) {
    if (x->pattern == GATHER)
        return x->is_uneven
                   ? MPI_Gatherv(s.values, s.count, s.type, r.values, r.counts, r.displs, r.type, x->root,
                                 x->comm)
                   : MPI_Gather(s.values, s.count, s.type, r.values, r.count, r.type, x->root, x->comm);
    if (x->pattern == SCATTER)
        return x->is_uneven
                   ? MPI_Scatterv(s.values, s.counts, s.displs, s.type, r.values, r.count, r.type, x->root,
                                  x->comm)
                   : MPI_Scatter(s.values, s.count, s.type, r.values, r.count, r.type, x->root, x->comm);
    if (x->pattern == ALLGATHER)
        return x->is_uneven
                   ? MPI_Allgatherv(s.values, s.count, s.type, r.values, r.counts, r.displs, r.type, x->comm)
                   : MPI_Allgather(s.values, s.count, s.type, r.values, r.count, r.type, x->comm);
    return x->is_uneven ? MPI_Alltoallv(s.values, s.counts, s.displs, s.type, r.values, r.counts, r.displs,
                                        r.type, x->comm)
                        : MPI_Alltoall(s.values, s.count, s.type, r.values, r.count, r.type, x->comm);
}

static void movement(const Call* call, Pattern pattern, bool is_uneven, Buffer send, Buffer recv, int root,
                     MPI_Comm comm) {
    Exchange x = ebbtide_mpi_begin_exchange(call, pattern, root, comm);
    x.is_uneven = is_uneven;
    if (pattern == SCATTER) {
        if (x.rank == root) x.from = all_blocks(call, &x, send);
        x.drops_result = x.rank == root && recv.values == MPI_IN_PLACE;
        x.to = x.drops_result ? own_block(&x.from, x.rank) : one_block(call, recv);
    } else {
        if (pattern != GATHER || x.rank == root) x.to = all_blocks(call, &x, recv);
        x.is_in_place = x.to.blocks > 0 && send.values == MPI_IN_PLACE;
        if (pattern == ALLTOALL)
            x.from = x.is_in_place ? x.to : all_blocks(call, &x, send);
        else
            x.from = x.is_in_place ? own_block(&x.to, x.rank) : one_block(call, send);
    }
    ebbtide_mpi_check(move_values(&x, send, recv));
    ebbtide_mpi_end_exchange(call, &x, send.derivative, recv.derivative);
}

#define REVERSE(name)                                                                                        \
    void ebbtide_mpi_##name##_bwd(void* sendb, void* recvb, ebbtide_tape* tape) {                            \
        ebbtide_mpi_reverse_exchange(sendb, recvb, tape);                                                    \
    }
#define EVEN(side, derivative)                                                                               \
    (Buffer) { (void*)(side), (void*)(derivative), side##count, NULL, NULL, side##type }
#define UNEVEN(side, derivative)                                                                             \
    (Buffer) { (void*)(side), (void*)(derivative), 0, side##counts, side##displs, side##type }
#define MOVEMENT(name, pattern, is_uneven, SEND, RECV, root, ...)                                            \
    void ebbtide_mpi_##name##_d(const void* send, const void* sendd, EBBTIDE_##SEND(send), void* recv,       \
                                void* recvd, EBBTIDE_##RECV(recv), __VA_ARGS__, EBBTIDE_SITE) {              \
        movement(TANGENT_CALL, pattern, is_uneven, SEND(send, sendd), RECV(recv, recvd), root, comm);        \
    }                                                                                                        \
    void ebbtide_mpi_##name##_fwd(const void* send, EBBTIDE_##SEND(send), void* recv, EBBTIDE_##RECV(recv),  \
                                  __VA_ARGS__, EBBTIDE_TAPED_SITE) {                                         \
        movement(FORWARD_CALL, pattern, is_uneven, SEND(send, NULL), RECV(recv, NULL), root, comm);          \
    }                                                                                                        \
    REVERSE(name)

MOVEMENT(gather, GATHER, false, EVEN, EVEN, root, int root, MPI_Comm comm)
MOVEMENT(gatherv, GATHER, true, EVEN, UNEVEN, root, int root, MPI_Comm comm)
MOVEMENT(scatter, SCATTER, false, EVEN, EVEN, root, int root, MPI_Comm comm)
MOVEMENT(scatterv, SCATTER, true, UNEVEN, EVEN, root, int root, MPI_Comm comm)
MOVEMENT(allgather, ALLGATHER, false, EVEN, EVEN, 0, MPI_Comm comm)
MOVEMENT(allgatherv, ALLGATHER, true, EVEN, UNEVEN, 0, MPI_Comm comm)
MOVEMENT(alltoall, ALLTOALL, false, EVEN, EVEN, 0, MPI_Comm comm)
MOVEMENT(alltoallv, ALLTOALL, true, UNEVEN, UNEVEN, 0, MPI_Comm comm)

static Operation operation_of(MPI_Op op, const Layout* layout) {
    if (op != MPI_SUM && op != MPI_MAX && op != MPI_MIN && op != MPI_PROD)
        ebbtide_mpi_fail("a reduction by %s has no derivative; use MPI_SUM, MPI_MAX, MPI_MIN or MPI_PROD, or "
                         "gather the values and combine them in the program",
                         op == MPI_MAXLOC   ? "MPI_MAXLOC"
                         : op == MPI_MINLOC ? "MPI_MINLOC"
                                            : "an operation that is user-defined, logical or bitwise");
    if (op != MPI_SUM && layout->whole.bytes != layout->real_bytes)
        ebbtide_mpi_fail("only MPI_SUM has a derivative for this datatype; reduce single reals");
    return op == MPI_SUM ? SUM : op == MPI_MAX ? MAX : op == MPI_MIN ? MIN : PRODUCT;
}

static int reduce_values(const Exchange* x, const void* send, Buffer r, MPI_Op op) {
    switch (x->pattern) {
    case REDUCE: return MPI_Reduce(send, r.values, r.count, r.type, op, x->root, x->comm);
    case ALLREDUCE: return MPI_Allreduce(send, r.values, r.count, r.type, op, x->comm);
    case SCAN: return MPI_Scan(send, r.values, r.count, r.type, op, x->comm);
    case EXSCAN: return MPI_Exscan(send, r.values, r.count, r.type, op, x->comm);
    default:
        return x->is_uneven ? MPI_Reduce_scatter(send, r.values, r.counts, r.type, op, x->comm)
                            : MPI_Reduce_scatter_block(send, r.values, r.count, r.type, op, x->comm);
    }
}

/* Every rank must see the whole result, to know where it holds the extreme. That is exact in any order. */
static void find_extremes(Exchange* x, const void* own, Buffer recv, MPI_Op op) {
    const int64_t directions = x->from.layout->directions,
                  bytes = ebbtide_mpi_side_bytes(&x->from) / directions;
    char* result = ebbtide_mpi_stage(bytes);
    ebbtide_mpi_check(
        MPI_Allreduce(own, result, ebbtide_mpi_count(bytes, x->real_bytes), recv.type, op, x->comm));
    ebbtide_mpi_find_owners(x, own, result);
    Side before = x->from;
    before.blocks = x->pattern == REDUCE_SCATTER ? x->rank : 0;
    if (ebbtide_mpi_side_bytes(&x->to) > 0)
        memcpy(recv.values, result + ebbtide_mpi_side_bytes(&before) / directions,
               (size_t)(ebbtide_mpi_side_bytes(&x->to) / directions));
    ebbtide_free(result);
}

static void reduction(const Call* call, Pattern pattern, const void* send, const void* sendd, Buffer recv,
                      MPI_Op op, int root, MPI_Comm comm) {
    Exchange x = ebbtide_mpi_begin_exchange(call, pattern, root, comm);
    x.operation = operation_of(op, ebbtide_mpi_layout(recv.type));
    x.is_uneven = recv.counts != NULL;
    x.from = pattern == REDUCE_SCATTER ? all_blocks(call, &x, recv) : one_block(call, recv);
    if (recv.counts) recv.count = recv.counts[x.rank];
    if (pattern != REDUCE || x.rank == root) x.to = one_block(call, recv);
    x.is_in_place = send == MPI_IN_PLACE;
    x.drops_result = pattern == EXSCAN && x.rank == 0;
    const void* own = send == MPI_IN_PLACE ? recv.values : send;
    if ((x.operation == MAX || x.operation == MIN) && pattern != SCAN && pattern != EXSCAN) {
        find_extremes(&x, own, recv, op);
    } else {
        if (x.operation != SUM) ebbtide_mpi_gather_values(&x, own);
        ebbtide_mpi_check(reduce_values(&x, send, recv, op));
    }
    ebbtide_mpi_end_exchange(call, &x, sendd, recv.derivative);
}

#define REDUCTION(name, pattern, count, counts, root, ...)                                                   \
    void ebbtide_mpi_##name##_d(const void* send, const void* sendd, void* recv, void* recvd, __VA_ARGS__,   \
                                EBBTIDE_SITE) {                                                              \
        reduction(TANGENT_CALL, pattern, send, sendd, (Buffer){recv, recvd, count, counts, NULL, type}, op,  \
                  root, comm);                                                                               \
    }                                                                                                        \
    void ebbtide_mpi_##name##_fwd(const void* send, void* recv, __VA_ARGS__, EBBTIDE_TAPED_SITE) {           \
        reduction(FORWARD_CALL, pattern, send, NULL, (Buffer){recv, NULL, count, counts, NULL, type}, op,    \
                  root, comm);                                                                               \
    }                                                                                                        \
    REVERSE(name)

REDUCTION(reduce, REDUCE, count, NULL, root, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm)
REDUCTION(allreduce, ALLREDUCE, count, NULL, 0, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
REDUCTION(scan, SCAN, count, NULL, 0, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
REDUCTION(exscan, EXSCAN, count, NULL, 0, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
REDUCTION(reduce_scatter, REDUCE_SCATTER, 0, counts, 0, const int* counts, MPI_Datatype type, MPI_Op op,
          MPI_Comm comm)
REDUCTION(reduce_scatter_block, REDUCE_SCATTER, count, NULL, 0, int count, MPI_Datatype type, MPI_Op op,
          MPI_Comm comm)
