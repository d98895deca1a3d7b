/* Packed copies of buffers, and the sends that are still reading them. */
#include "ebbtide_mpi_internal.h"

#include <limits.h>
#include <string.h>

#define INLINED static inline __attribute__((always_inline))

/* Through memcpy, since a packed record may misalign its reals. */
#define ADD_REALS(Real)                                                                                      \
    for (int64_t k = 0; k < bytes; k += sizeof(Real)) {                                                      \
        Real sum, term;                                                                                      \
        memcpy(&sum, to + k, sizeof sum);                                                                    \
        memcpy(&term, from + k, sizeof term);                                                                \
        sum += term;                                                                                         \
        memcpy(to + k, &sum, sizeof sum);                                                                    \
    }

INLINED void add_reals(int real_bytes, char* restrict to, const char* restrict from, int64_t bytes) {
    if (real_bytes == sizeof(double))
        ADD_REALS(double)
    else
        ADD_REALS(float)
}

INLINED void move_piece(Move move, int real_bytes, char* buffer, char* staged, int64_t bytes) {
    enum { VECTOR = 64 }; /* compilers vectorise a fixed length even at -O2 */
    if (move == PACK || move == TAKE) memcpy(staged, buffer, (size_t)bytes);
    if (move == TAKE) memset(buffer, 0, (size_t)bytes);
    if (move == UNPACK) memcpy(buffer, staged, (size_t)bytes);
    if (move != ADD) return;
    for (; bytes >= VECTOR; bytes -= VECTOR, buffer += VECTOR, staged += VECTOR)
        add_reals(real_bytes, buffer, staged, VECTOR);
    add_reals(real_bytes, buffer, staged, bytes);
}

INLINED void move_pieces(Move move, int real_bytes, char* buffer, char* staged, Stripe stripe,
                         int64_t bytes) {
    for (int64_t k = 0; k < stripe.count; k++)
        move_piece(move, real_bytes, buffer + k * stripe.stride, staged + k * bytes, bytes);
}

/* Columns are single reals, for which a call of memcpy would cost more than the copy. */
INLINED void move_sized(Move move, int real_bytes, char* buffer, char* staged, Stripe stripe) {
    if (real_bytes == sizeof(double) && stripe.bytes == sizeof(double))
        move_pieces(move, sizeof(double), buffer, staged, stripe, sizeof(double));
    else if (real_bytes == sizeof(float) && stripe.bytes == sizeof(float))
        move_pieces(move, sizeof(float), buffer, staged, stripe, sizeof(float));
    else
        move_pieces(move, real_bytes, buffer, staged, stripe, stripe.bytes);
}

static void move_stripe(Move move, int real_bytes, char* buffer, char* staged, Stripe stripe) {
    buffer += stripe.offset;
    switch (move) {
    case PACK: move_sized(PACK, real_bytes, buffer, staged, stripe); break;
    case TAKE: move_sized(TAKE, real_bytes, buffer, staged, stripe); break;
    case UNPACK: move_sized(UNPACK, real_bytes, buffer, staged, stripe); break;
    case ADD: move_sized(ADD, real_bytes, buffer, staged, stripe); break;
    }
}

void ebbtide_mpi_move_reals(Move move, int real_bytes, void* buffer, void* staged, int64_t bytes) {
    move_stripe(move, real_bytes, buffer, staged, (Stripe){0, bytes, 1, 0});
}

/* A short message may end within a stripe. Returns the bytes moved. */
static int64_t move_at_most(Move move, int real_bytes, char* buffer, char* staged, Stripe stripe,
                            int64_t bytes) {
    const bool is_cut = stripe.count * stripe.bytes > bytes;
    if (is_cut) stripe.count = bytes / stripe.bytes;
    move_stripe(move, real_bytes, buffer, staged, stripe);
    const int64_t moved = stripe.count * stripe.bytes;
    if (!is_cut) return moved;
    move_stripe(move, real_bytes, buffer, staged + moved,
                (Stripe){stripe.offset + stripe.count * stripe.stride, bytes - moved, 1, 0});
    return bytes;
}

void ebbtide_mpi_move(Move move, const Shape* shape, int real_bytes, void* buffer, void* staged,
                      int64_t bytes) {
    if (bytes == 0) return;
    if (!buffer) {
        if (move == PACK || move == TAKE) memset(staged, 0, (size_t)bytes);
        return;
    }
    const Stripe *first = shape->stripes.items, *end = first + shape->stripes.count;
    if (first->bytes == shape->bytes && shape->bytes == shape->extent) {
        move_stripe(move, real_bytes, buffer, staged, (Stripe){first->offset, bytes, 1, 0});
    } else if (first->bytes == shape->bytes) {
        move_at_most(move, real_bytes, buffer, staged,
                     (Stripe){first->offset, first->bytes, bytes / first->bytes + 1, shape->extent}, bytes);
    } else {
        char* item = buffer;
        for (int64_t done = 0; done < bytes; item += shape->extent)
            for (const Stripe* stripe = first; stripe < end && done < bytes; stripe++)
                done += move_at_most(move, real_bytes, item, (char*)staged + done, *stripe, bytes - done);
    }
}

int ebbtide_mpi_count(int64_t bytes, int unit_bytes) {
    if (bytes / unit_bytes > INT_MAX)
        ebbtide_mpi_fail("with its derivative, this message has more elements than MPI can count; split it");
    return (int)(bytes / unit_bytes);
}

typedef struct {
    MPI_Request request;
    void* staged;
} Send;

static LIST(Send) sends;
static int64_t lingering; /* how many were incomplete at the last look */

void ebbtide_mpi_detach_send(MPI_Request request, void* staged) {
    /* Each look tests them all, so it waits until their number has doubled. */
    if (sends.count > 2 * lingering) {
        lingering = 0;
        for (Send* send = sends.items; send < sends.items + sends.count; send++) {
            int is_done = 0;
            ebbtide_mpi_check(MPI_Test(&send->request, &is_done, MPI_STATUS_IGNORE));
            if (is_done)
                ebbtide_free(send->staged);
            else
                sends.items[lingering++] = *send;
        }
        sends.count = lingering;
    }
    *APPEND(sends) = (Send){request, staged};
}

void ebbtide_mpi_finish_sends(void) {
    for (int64_t k = 0; k < sends.count; k++) {
        ebbtide_mpi_check(MPI_Wait(&sends.items[k].request, MPI_STATUS_IGNORE));
        ebbtide_free(sends.items[k].staged);
    }
    RELEASE(sends);
    lingering = 0;
}
