/* The partial derivatives of reductions other than sums, and the derivatives of scans. A maximum has a bit
 * for each element that this rank owns, and a product has the product of the other ranks' values. */
#include "ebbtide_mpi_internal.h"

#include <math.h>
#include <string.h>

static double get(const Exchange* exchange, const void* reals, int64_t k) {
    return exchange->real_bytes == sizeof(float) ? ((const float*)reals)[k] : ((const double*)reals)[k];
}

static void set(const Exchange* exchange, void* reals, int64_t k, double value) {
    if (exchange->real_bytes == sizeof(float))
        ((float*)reals)[k] = (float)value;
    else
        ((double*)reals)[k] = value;
}

static int directions_of(const Exchange* exchange) { return exchange->from.layout->directions; }

/* Of the values. */
static int length_of(const Exchange* exchange) {
    return ebbtide_mpi_count(ebbtide_mpi_side_bytes(&exchange->from), exchange->real_bytes) /
           directions_of(exchange);
}

static bool is_scan(const Exchange* exchange) {
    return exchange->pattern == SCAN || exchange->pattern == EXSCAN;
}

int64_t ebbtide_mpi_weight_bytes(const Exchange* exchange) {
    if (exchange->operation == SUM) return 0;
    const int64_t length = length_of(exchange);
    if (is_scan(exchange)) return length * exchange->real_bytes * exchange->size;
    return exchange->operation == PRODUCT ? length * exchange->real_bytes : (length + 7) / 8;
}

/* Of the ranks that hold the result, the lowest keeps its bit. Passing bits adds least to the traffic, but a
 * scan may take a step for each rank, so a single number goes by a reduction. */
static void break_ties(const Exchange* exchange, unsigned char* bits, int length) {
    if (length == 1 && exchange->size > 8) {
        int lowest = *bits ? exchange->rank : exchange->size;
        ebbtide_mpi_check(MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, exchange->comm));
        *bits = lowest == exchange->rank;
        return;
    }
    const int bytes = (int)ebbtide_mpi_weight_bytes(exchange);
    unsigned char* below = ebbtide_mpi_stage(bytes);
    ebbtide_mpi_check(MPI_Exscan(bits, below, bytes, MPI_BYTE, MPI_BOR, exchange->comm));
    for (int k = 0; exchange->rank > 0 && k < bytes; k++) bits[k] &= (unsigned char)~below[k];
    ebbtide_free(below);
}

void ebbtide_mpi_find_owners(Exchange* exchange, const void* own, const void* result) {
    const int length = length_of(exchange);
    unsigned char* bits = exchange->weights = ebbtide_mpi_stage(ebbtide_mpi_weight_bytes(exchange));
    memset(bits, 0, (size_t)ebbtide_mpi_weight_bytes(exchange));
    for (int k = 0; k < length; k++) {
        const double mine = get(exchange, own, k), best = get(exchange, result, k);
        if (mine == best || (isnan(mine) && isnan(best))) bits[k / 8] |= (unsigned char)(1 << k % 8);
    }
    break_ties(exchange, bits, length);
}

static void* gather(const Exchange* exchange, const void* own, int length) {
    MPI_Datatype real = ebbtide_mpi_real(exchange->real_bytes);
    void* all = ebbtide_mpi_stage((int64_t)length * exchange->real_bytes * exchange->size);
    ebbtide_mpi_check(MPI_Allgather(own, length, real, all, length, real, exchange->comm));
    return all;
}

void ebbtide_mpi_gather_values(Exchange* exchange, const void* own) {
    void* all = exchange->weights = gather(exchange, own, length_of(exchange));
    if (is_scan(exchange)) return;
    const int64_t length = length_of(exchange);
    for (int64_t k = 0; k < length; k++) {
        double others = 1;
        for (int rank = 0; rank < exchange->size; rank++)
            if (rank != exchange->rank) others *= get(exchange, all, rank * length + k);
        set(exchange, all, k, others);
    }
}

/* A factor of zero spares the result a NaN in the other. */
static double times(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }

void ebbtide_mpi_weigh(const Exchange* exchange, void* derivatives) {
    if (exchange->operation == SUM) return;
    const unsigned char* bits = exchange->weights;
    const int directions = directions_of(exchange);
    for (int k = 0, length = length_of(exchange); k < length; k++) {
        const double weight =
            exchange->operation == PRODUCT ? get(exchange, exchange->weights, k) : bits[k / 8] >> k % 8 & 1;
        for (int d = k * directions; d < (k + 1) * directions; d++)
            set(exchange, derivatives, d, times(weight, get(exchange, derivatives, d)));
    }
}

/* Of the result up to a rank, by the result before it and by that rank's value. */
typedef struct {
    double by_earlier, by_own;
} Partials;

static void find_partials(const Exchange* exchange, int64_t element, int64_t length, Partials* partials) {
    double so_far = 0;
    for (int rank = 0; rank < exchange->size; rank++) {
        if (exchange->operation == SUM) {
            partials[rank] = (Partials){1, 1};
            continue;
        }
        const double own = get(exchange, exchange->weights, rank * length + element);
        if (rank > 0 && exchange->operation == PRODUCT) {
            partials[rank] = (Partials){own, so_far};
            so_far *= own;
        } else {
            const bool wins = rank == 0 || (exchange->operation == MAX ? own > so_far : own < so_far);
            partials[rank] = (Partials){!wins, wins};
            if (wins) so_far = own;
        }
    }
}

/* MPI has no scan that runs backwards, and a total less a prefix would cancel. So each rank gets all. */
void ebbtide_mpi_scan_derivatives(const Exchange* exchange, bool is_adjoint, const void* in, void* out) {
    const int64_t values = length_of(exchange), length = values * directions_of(exchange);
    const int shift = exchange->pattern == EXSCAN, own = exchange->rank;
    void* all = gather(exchange, in, (int)length);
    Partials* partials = ebbtide_mpi_stage(exchange->size * (int64_t)sizeof *partials);
    for (int64_t k = 0; k < length; k++) {
        find_partials(exchange, k / directions_of(exchange), values, partials);
        double sum = 0;
        for (int rank = 0; !is_adjoint && rank <= own - shift; rank++)
            sum = times(partials[rank].by_earlier, sum) +
                  times(partials[rank].by_own, get(exchange, all, rank * length + k));
        for (int rank = exchange->size - 1 - shift; is_adjoint && rank >= own; rank--) {
            sum += get(exchange, all, (rank + shift) * length + k);
            sum = times(rank == own ? partials[rank].by_own : partials[rank].by_earlier, sum);
        }
        set(exchange, out, k, sum);
    }
    ebbtide_free(partials);
    ebbtide_free(all);
}
