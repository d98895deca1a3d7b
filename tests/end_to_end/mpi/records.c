#include <complex.h>
#include <math.h>
#include <mpi.h>
#include <stddef.h>
#include <stdlib.h>

typedef struct {
    int kind;
    double mass, place[2];
} Particle;

static int rank, size;

static void look_around(void) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
}

/* `passing` only hands its particles on, and names no field. */
void particles(int n, const double* x, double* y) {
    const int lengths[] = {1, 3}, count = n / 3;
    const MPI_Aint offsets[] = {offsetof(Particle, kind), offsetof(Particle, mass)};
    const MPI_Datatype types[] = {MPI_INT, MPI_DOUBLE};
    MPI_Datatype type;
    MPI_Request request;
    look_around();
    MPI_Type_create_struct(2, lengths, offsets, types, &type);
    MPI_Type_commit(&type);
    Particle *own = malloc(count * sizeof(Particle)), passing[4];
    for (int i = 0; i < count; i++) own[i] = (Particle){i + rank, x[3 * i], {x[3 * i + 1], sin(x[3 * i + 2])}};
    const int right = (rank + 1) % size, left = (rank + size - 1) % size;
    MPI_Sendrecv(own + 2, 4, type, right, 0, passing, 4, type, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(&own[5], 4 * sizeof(Particle), MPI_BYTE, left, 1, MPI_COMM_WORLD, &request);
    MPI_Send(passing, sizeof passing, MPI_BYTE, right, 1, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < n; i++) y[i] = own[i / 3].kind * own[i / 3].mass * own[i / 3].place[i % 2];
    free(own);
    MPI_Type_free(&type);
}

void spectra(int n, const double* x, double* y) {
    double complex modes[6], turned[6], total;
    struct {
        double value;
        int rank;
    } mine, best;
    look_around();
    mine.value = x[0];
    mine.rank = rank;
    MPI_Allreduce(&mine, &best, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
    for (int k = 0; k < 6; k++) modes[k] = x[k] + I * x[k + 6];
    MPI_Alltoall(modes, 6 / size, MPI_C_DOUBLE_COMPLEX, turned, 6 / size, MPI_C_DOUBLE_COMPLEX, MPI_COMM_WORLD);
    MPI_Allreduce(&turned[1], &total, 1, MPI_C_DOUBLE_COMPLEX, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < n; i++) y[i] = cimag(turned[i % 6] * total) * (1 + best.rank);
}

/* The buffers are allocated before the head is called, so nothing tells their number or extents. */
static struct {
    int count;
    double **out, **in;
} lists;

__attribute__((constructor)) static void allocate_lists(void) {
    lists.count = 3;
    lists.out = malloc(3 * sizeof(double*));
    lists.in = malloc(3 * sizeof(double*));
    for (int k = 0; k < 3; k++) lists.out[k] = calloc(k + 2, sizeof(double)), lists.in[k] = calloc(k + 2, sizeof(double));
}

void lasting_buffers(int n, const double* x, double* y) {
    MPI_Request requests[6];
    look_around();
    for (int k = 0; k < lists.count; k++) {
        MPI_Irecv(lists.in[k], k + 2, MPI_DOUBLE, (rank + k) % size, k, MPI_COMM_WORLD, &requests[2 * k]);
        for (int i = 0; i < k + 2; i++) lists.out[k][i] = x[7 * i + k] * x[i];
        MPI_Isend(lists.out[k], k + 2, MPI_DOUBLE, (rank + 2 * size - k) % size, k, MPI_COMM_WORLD, &requests[2 * k + 1]);
    }
    for (int i = 0; i < n; i++) y[i] = x[i];
    MPI_Waitall(2 * lists.count, requests, MPI_STATUSES_IGNORE);
    for (int k = 0; k < lists.count; k++)
        for (int i = 0; i < k + 2; i++) y[5 * i + k] *= lists.in[k][i];
}
