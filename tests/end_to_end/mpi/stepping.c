/* Time loops whose ranks differ in size, and whose replays must find their requests and choices again. */
#include <math.h>
#include <mpi.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD

typedef struct {
    int rank, left, right, cells;
} Part;

static Part own_part(int n) {
    Part part;
    int size;
    MPI_Comm_rank(WORLD, &part.rank);
    MPI_Comm_size(WORLD, &size);
    part.left = (part.rank + size - 1) % size;
    part.right = (part.rank + 1) % size;
    part.cells = n * (1 + 9 * part.rank);
    return part;
}

static void smooth(int cells, double* u, double* old, double below, double above) {
    for (int i = 0; i < cells; i++) old[i] = u[i];
    for (int i = 1; i < cells - 1; i++) u[i] = old[i] + 0.1 * sin(old[i - 1] - old[i + 1]);
    u[0] = old[0] + 0.1 * sin(below - old[1]);
    u[cells - 1] = old[cells - 1] + 0.1 * sin(old[cells - 2] - above);
}

/* Persistent requests with a wildcard, completed as they come, in a loop of unknown length. */
void until_done(int n, const double* x, double* y) {
    const Part part = own_part(n);
    const int cells = part.cells;
    double *u = malloc(cells * sizeof *u), *old = malloc(cells * sizeof *old), in[2], out[2];
    MPI_Request requests[4];
    for (int i = 0; i < cells; i++) u[i] = x[i % n];
    MPI_Recv_init(&in[0], 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, WORLD, &requests[0]);
    MPI_Recv_init(&in[1], 1, MPI_DOUBLE, part.right, 1, WORLD, &requests[1]);
    MPI_Send_init(&out[0], 1, MPI_DOUBLE, part.right, 0, WORLD, &requests[2]);
    MPI_Send_init(&out[1], 1, MPI_DOUBLE, part.left, 1, WORLD, &requests[3]);
    for (int left_to_do = 40 + part.rank, most = 1; most > 0; left_to_do--) {
        out[0] = u[cells - 1];
        out[1] = u[0];
        MPI_Startall(4, requests);
        for (int k = 0, index; k < 4; k++) MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE);
        smooth(cells, u, old, in[0], in[1]);
        MPI_Allreduce(&left_to_do, &most, 1, MPI_INT, MPI_MAX, WORLD);
    }
    for (int k = 0; k < 4; k++) MPI_Request_free(&requests[k]);
    for (int i = 0; i < n; i++) y[i] = u[i] * u[cells - 1 - i];
    free(u);
    free(old);
}

/* Each step makes a datatype, and has an inner loop with messages and one without, whose length is the rank's
 * own. */
void nested(int n, const double* x, double* y) {
    const Part part = own_part(n);
    const int cells = part.cells;
    double *u = malloc(cells * sizeof *u), *old = malloc(cells * sizeof *old), in[2];
    for (int i = 0; i < cells; i++) u[i] = x[i % n];
    for (int t = 0; t < 10; t++) {
        MPI_Datatype ends;
        MPI_Type_vector(2, 1, cells - 1, MPI_DOUBLE, &ends);
        MPI_Type_commit(&ends);
        for (int stage = 0; stage < 9; stage++) {
            MPI_Sendrecv(u, 1, ends, part.right, 2, in, 2, MPI_DOUBLE, part.left, 2, WORLD,
                         MPI_STATUS_IGNORE);
            smooth(cells, u, old, in[1], in[0]);
        }
        MPI_Type_free(&ends);
        for (int pass = 0; pass < 8 + 3 * part.rank; pass++) smooth(cells, u, old, 1, 1);
    }
    for (int i = 0; i < n; i++) y[i] = u[i] * u[cells - 1 - i];
    free(u);
    free(old);
}

/* Each step completes what the one before it started, so that none can run again. */
void pipelined(int n, const double* x, double* y) {
    const Part part = own_part(n);
    const int cells = part.cells;
    double *u = malloc(cells * sizeof *u), *old = malloc(cells * sizeof *old), in = 1, out;
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    for (int i = 0; i < cells; i++) u[i] = x[i % n];
    for (int t = 0; t < 20; t++) {
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        smooth(cells, u, old, in, 1);
        out = u[cells - 1];
        MPI_Irecv(&in, 1, MPI_DOUBLE, part.left, 3, WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_DOUBLE, part.right, 3, WORLD, &requests[1]);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < n; i++) y[i] = u[i] * in;
    free(u);
    free(old);
}

/* Each step solves to a steady state, which the ranks reach at different rates. */
void implicit(int n, const double* x, double* y) {
    const Part part = own_part(n);
    double old[n];
    for (int i = 0; i < n; i++) y[i] = x[i];
    for (int t = 0; t < 8; t++) {
        for (int i = 0; i < n; i++) old[i] = sin(y[i]) * x[i];
        double change = 1;
        //$AD FP-LOOP y
        while (change > 1e-14) {
            double in;
            MPI_Sendrecv(&y[n - 1], 1, MPI_DOUBLE, part.right, 4, &in, 1, MPI_DOUBLE, part.left, 4, WORLD,
                         MPI_STATUS_IGNORE);
            change = 0;
            for (int i = 0; i < n; i++) {
                const double next = old[i] + (0.05 + 0.1 * part.rank) * sin(y[i] + in);
                change = fmax(change, fabs(next - y[i]));
                y[i] = next;
            }
            MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, WORLD);
        }
    }
}

typedef struct {
    Part part;
    MPI_Comm comm;
    MPI_Datatype pair;
    MPI_Request sends[2], *receives;
    MPI_Status statuses[2];
    double in[2], out[2];
} Halo;

static void begin_swap(Halo* halo, const double* u) {
    halo->out[0] = u[0];
    halo->out[1] = u[halo->part.cells - 1];
    MPI_Irecv(halo->in, 1, halo->pair, halo->part.left, 5, halo->comm, &halo->receives[0]);
    MPI_Isend(halo->out, 2, MPI_DOUBLE, halo->part.right, 5, halo->comm, &halo->sends[0]);
}

static void end_swap(Halo* halo) {
    MPI_Waitall(1, halo->receives, halo->statuses);
    MPI_Waitall(1, halo->sends, MPI_STATUSES_IGNORE);
}

/* Handles live in a structure and on the heap, and are freed before the steps run again. */
void kept_in_a_record(int n, const double* x, double* y) {
    Halo halo;
    halo.part = own_part(n);
    const int cells = halo.part.cells;
    double *u = malloc(cells * sizeof *u), *old = malloc(cells * sizeof *old);
    halo.receives = malloc(2 * sizeof(MPI_Request));
    MPI_Comm_dup(WORLD, &halo.comm);
    MPI_Type_contiguous(2, MPI_DOUBLE, &halo.pair);
    MPI_Type_commit(&halo.pair);
    for (int i = 0; i < cells; i++) u[i] = x[i % n];
    for (int t = 0; t < 20; t++) {
        begin_swap(&halo, u);
        end_swap(&halo);
        smooth(cells, u, old, halo.in[1], halo.in[0]);
    }
    MPI_Type_free(&halo.pair);
    MPI_Comm_free(&halo.comm);
    for (int i = 0; i < n; i++) y[i] = u[i] * u[cells - 1 - i];
    free(halo.receives);
    free(u);
    free(old);
}

/* Persistent requests on the heap. */
void from_the_heap(int n, const double* x, double* y) {
    const Part part = own_part(n);
    const int cells = part.cells;
    double *u = malloc(cells * sizeof *u), *old = malloc(cells * sizeof *old), in[1], out[1];
    MPI_Request* requests = malloc(2 * sizeof *requests);
    for (int i = 0; i < cells; i++) u[i] = x[i % n];
    MPI_Recv_init(in, 1, MPI_DOUBLE, part.left, 6, WORLD, &requests[0]);
    MPI_Send_init(out, 1, MPI_DOUBLE, part.right, 6, WORLD, &requests[1]);
    for (int t = 0; t < 20; t++) {
        out[0] = u[cells - 1];
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        smooth(cells, u, old, in[0], 1);
    }
    for (int k = 0; k < 2; k++) MPI_Request_free(&requests[k]);
    for (int i = 0; i < n; i++) y[i] = u[i] * u[cells - 1 - i];
    free(requests);
    free(u);
    free(old);
}
