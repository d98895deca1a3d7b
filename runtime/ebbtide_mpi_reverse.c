/* The adjoints of messages. The reverse of a completion starts the opposite transfer, and the reverse of a
 * send's start waits for it and adds. Nothing else blocks, so the reverse sweep cannot deadlock. */
#include "ebbtide_mpi_internal.h"

typedef struct {
    Trace trace;
    MPI_Request request;
    void* staged;
    bool has_started;
} Reversal;

static LIST(Reversal) reversals;
static int64_t held_back; /* how many have not started */

/* From the top of the range, so that a wildcard in a slower rank's forward sweep cannot take the message. */
static int adjoint_tag(int tag) {
    static int highest;
    if (highest == 0) {
        const int* bound = NULL;
        int is_known = 0;
        ebbtide_mpi_check(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void*)&bound, &is_known));
        highest = is_known ? *bound : INT16_MAX;
    }
    /* Programs that want a tag of their own take the very highest, and it must not meet tag 0. */
    const int skipped = highest / 16;
    return tag <= highest - skipped ? highest - skipped - tag : highest - (tag - (highest - skipped) - 1);
}

static void start(Reversal* reversal) {
    const Trace* trace = &reversal->trace;
    const int count = ebbtide_mpi_count(trace->bytes, trace->real_bytes), tag = adjoint_tag(trace->tag);
    MPI_Datatype type = ebbtide_mpi_real(trace->real_bytes);
    ebbtide_mpi_check(
        trace->is_send
            ? MPI_Irecv(reversal->staged, count, type, trace->peer, tag, trace->comm, &reversal->request)
            : MPI_Isend(reversal->staged, count, type, trace->peer, tag, trace->comm, &reversal->request));
    reversal->has_started = true;
}

/* The latest first. */
static void start_overtaken(int64_t overtaker) {
    while (held_back > 0) {
        Reversal* latest = NULL;
        for (Reversal* other = reversals.items; other < reversals.items + reversals.count; other++)
            if (!other->has_started && other->trace.awaited == overtaker &&
                (!latest || other->trace.serial > latest->trace.serial))
                latest = other;
        if (!latest) return;
        start(latest);
        held_back--;
    }
}

int64_t ebbtide_mpi_reverse_completion(void* adjoint, ebbtide_tape* tape) {
    Trace trace;
    ebbtide_pop_bytes(tape, &trace, sizeof trace);
    if (trace.bytes == 0) return 0;
    ebbtide_mpi_head.where = trace.where;
    Reversal* reversal = APPEND(reversals);
    *reversal = (Reversal){trace, MPI_REQUEST_NULL, ebbtide_mpi_stage(trace.bytes), false};
    if (!trace.is_send)
        ebbtide_mpi_move_derivative(TAKE, trace.layout, trace.real_bytes, adjoint ? adjoint : trace.adjoint,
                                    0, reversal->staged, trace.bytes);
    if (trace.awaited) {
        held_back++;
    } else {
        start(reversal);
        start_overtaken(trace.serial);
    }
    return trace.serial;
}

/* A large message may move only while its sender is within MPI, so it gets about the time that it needs. */
static void see_off(Reversal* reversal) {
    const double bytes_per_second = 1e9;
    int is_done = 0;
    ebbtide_mpi_check(MPI_Test(&reversal->request, &is_done, MPI_STATUS_IGNORE));
    if (!is_done) {
        const double deadline = MPI_Wtime() + (double)reversal->trace.bytes / bytes_per_second;
        while (!is_done && MPI_Wtime() < deadline)
            ebbtide_mpi_check(MPI_Test(&reversal->request, &is_done, MPI_STATUS_IGNORE));
    }
    if (is_done)
        ebbtide_free(reversal->staged);
    else
        ebbtide_mpi_detach_send(reversal->request, reversal->staged);
}

static void receive_and_add(Reversal* reversal, void* adjoint) {
    const Trace* trace = &reversal->trace;
    MPI_Status status;
    int count = 0;
    ebbtide_mpi_await_adjoint(&reversal->request, &status, trace->where);
    ebbtide_mpi_check(MPI_Get_count(&status, ebbtide_mpi_real(trace->real_bytes), &count));
    if ((int64_t)count * trace->real_bytes != trace->bytes)
        ebbtide_mpi_fail("the adjoint that came back belongs to another message; rank %d must receive this "
                         "one within the same adjoint",
                         trace->peer);
    ebbtide_mpi_move_derivative(ADD, trace->layout, trace->real_bytes, adjoint ? adjoint : trace->adjoint, 0,
                                reversal->staged, trace->bytes);
    ebbtide_free(reversal->staged);
}

void ebbtide_mpi_reverse_start(int64_t serial, void* adjoint) {
    int64_t k = 0;
    while (k < reversals.count && reversals.items[k].trace.serial != serial) k++;
    if (k == reversals.count) return; /* nothing travelled */
    Reversal reversal = reversals.items[k];
    reversals.items[k] = reversals.items[--reversals.count];
    ebbtide_mpi_head.where = reversal.trace.where;
    if (reversal.trace.is_send)
        receive_and_add(&reversal, adjoint);
    else
        see_off(&reversal);
}

void ebbtide_mpi_finish_reverse(void) {
    if (reversals.count > 0) {
        ebbtide_mpi_head.where = reversals.items[0].trace.where;
        ebbtide_mpi_fail("the completion of this request was reversed, but not its start; complete it within "
                         "the same pass of a fixed-point loop");
    }
    RELEASE(reversals);
}
