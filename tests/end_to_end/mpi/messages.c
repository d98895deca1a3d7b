#include <math.h>
#include <mpi.h>
#include <stdlib.h>

static int rank_in(MPI_Comm comm) {
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static int size_of(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static int next_by(int steps) {
    const int size = size_of(MPI_COMM_WORLD);
    return (rank_in(MPI_COMM_WORLD) + steps + size) % size;
}

/* Direct stiffness summation: each rank shares another number of nodes with each other one. */
typedef struct {
    int peer, count, *nodes;
    double *out, *in;
    MPI_Request requests[2];
} Link;

typedef struct {
    int count;
    Link* links;
} Gather;

static void start_sum(Gather* gs, const double* u) {
    for (int k = 0; k < gs->count; k++) {
        Link* link = &gs->links[k];
        MPI_Irecv(link->in, link->count, MPI_DOUBLE, link->peer, 7, MPI_COMM_WORLD, &link->requests[0]);
        for (int i = 0; i < link->count; i++) link->out[i] = u[link->nodes[i]];
        MPI_Isend(link->out, link->count, MPI_DOUBLE, link->peer, 7, MPI_COMM_WORLD, &link->requests[1]);
    }
}

static void finish_sum(Gather* gs, double* u) {
    for (int k = 0; k < gs->count; k++) {
        Link* link = &gs->links[k];
        MPI_Waitall(2, link->requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < link->count; i++) u[link->nodes[i]] += link->in[i];
    }
}

void spectral_elements(int n, const double* x, double* y) {
    const int rank = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    Gather gs = {0, malloc(size * sizeof(Link))};
    for (int peer = 0; peer < size; peer++) {
        if (peer == rank || (peer + rank) % 4 == 3) continue;
        Link* link = &gs.links[gs.count++];
        link->peer = peer;
        link->count = 2 + 3 * (peer + rank) % 7;
        link->nodes = malloc(link->count * sizeof(int));
        link->out = malloc(link->count * sizeof(double));
        link->in = malloc(link->count * sizeof(double));
        for (int i = 0; i < link->count; i++) link->nodes[i] = (5 * i + peer) % (n / 2);
    }
    for (int i = 0; i < n; i++) y[i] = x[i];
    for (int step = 0; step < 12; step++) {
        for (int i = 0; i < n / 2; i++) y[i] = 0.6 * sin(y[i]) + 0.1 * y[n - 1 - i] * x[i];
        start_sum(&gs, y);
        for (int i = n / 2; i < n; i++) y[i] = cos(y[i] * y[i - n / 2]);
        finish_sum(&gs, y);
    }
    for (int k = 0; k < gs.count; k++) free(gs.links[k].nodes), free(gs.links[k].out), free(gs.links[k].in);
    free(gs.links);
}

/* Whatever comes first is used first; scalars are buffers; a count travels beside them. */
void first_come(int n, const double* x, double* y) {
    double from[2], left = x[0] * x[1], right = x[n - 1] * x[2], late;
    int mine = rank_in(MPI_COMM_WORLD), theirs, which, done = 0;
    MPI_Request receives[2], others[6];
    MPI_Status status;
    MPI_Irecv(&from[0], 1, MPI_DOUBLE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &receives[0]);
    MPI_Irecv(from + 1, 1, MPI_DOUBLE, next_by(1), 2, MPI_COMM_WORLD, &receives[1]);
    MPI_Irecv(&theirs, 1, MPI_INT, next_by(1), 3, MPI_COMM_WORLD, &others[0]);
    MPI_Irecv(&late, 1, MPI_DOUBLE, next_by(1), 4, MPI_COMM_WORLD, &others[1]);
    MPI_Isend(&right, 1, MPI_DOUBLE, next_by(1), 1, MPI_COMM_WORLD, &others[2]);
    MPI_Issend(&left, 1, MPI_DOUBLE, next_by(-1), 2, MPI_COMM_WORLD, &others[3]);
    MPI_Isend(&mine, 1, MPI_INT, next_by(-1), 3, MPI_COMM_WORLD, &others[4]);
    MPI_Isend(x + 5, 1, MPI_DOUBLE, next_by(-1), 4, MPI_COMM_WORLD, &others[5]);
    for (int k = 0; k < 2; k++) {
        MPI_Waitany(2, receives, &which, &status);
        for (int i = which; i < n; i += 2) y[i] = x[i] * from[which] * (1 + status.MPI_SOURCE);
    }
    while (!done) MPI_Testall(6, others, &done, MPI_STATUSES_IGNORE);
    y[theirs] *= late;
}

/* The receiver learns the length from a probe, and takes any tag. */
void probed(int n, const double* x, double* y) {
    const int rank = rank_in(MPI_COMM_WORLD);
    int count;
    MPI_Request request;
    MPI_Status status;
    MPI_Isend(x, 3 + rank, MPI_DOUBLE, next_by(1), 10 + rank, MPI_COMM_WORLD, &request);
    MPI_Probe(next_by(-1), MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    for (int i = 0; i < n; i++) y[i] = x[i] * x[i];
    if (MPI_Recv(y, n, MPI_DOUBLE, next_by(-1), MPI_ANY_TAG, MPI_COMM_WORLD, &status) != MPI_SUCCESS) abort();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < n; i++) y[i] *= count * y[(i + 1) % count];
    MPI_Sendrecv_replace(y + 4, 6 * sizeof(double), MPI_BYTE, next_by(1), 5, next_by(-1), 5, MPI_COMM_WORLD, &status);
}

/* The root and the others make different calls, and only the root's buffer starts with a derivative. */
void root_apart(int n, const double* x, double* y) {
    const int rank = rank_in(MPI_COMM_WORLD);
    double shared[3], copy[3] = {1, 2, 3}, total = x[4] * x[5], least = x[6], constant = 2;
    if (rank == 0) {
        for (int i = 0; i < 3; i++) shared[i] = x[i] * x[i];
        MPI_Bcast(shared, 3, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        MPI_Reduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    } else {
        MPI_Bcast(copy, 3, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        MPI_Reduce(&total, NULL, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    }
    MPI_Reduce(rank == 0 ? MPI_IN_PLACE : &least, &least, 1, MPI_DOUBLE, MPI_MIN, 0, MPI_COMM_WORLD);
    for (int i = 0; i < n; i++) y[i] = x[i] * copy[i % 3] * total * least;
    MPI_Sendrecv(&constant, 1, MPI_DOUBLE, next_by(1), 0, y + 1, 1, MPI_DOUBLE, next_by(-1), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void uneven(int n, const double* x, double* y) {
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank_in(MPI_COMM_WORLD) == 1, 0, &half);
    const int rank = rank_in(half), size = size_of(half);
    int counts[8], starts[8], mine[8], places[8];
    for (int r = 0; r < size; r++) counts[r] = r + 2, starts[r] = 6 * r, mine[r] = rank + 2, places[r] = 5 * r;
    double* all = rank == 0 ? calloc(n, sizeof(double)) : NULL;
    double part[8], before;
    MPI_Gatherv(x, rank + 2, MPI_DOUBLE, all, counts, starts, MPI_DOUBLE, 0, half);
    for (int i = 1; rank == 0 && i < n; i++) all[i] = all[i] * all[i] + 0.5 * all[i - 1];
    MPI_Scatterv(all, counts, starts, MPI_DOUBLE, part, rank + 2, MPI_DOUBLE, 0, half);
    for (int i = 0; i < n; i++) y[i] = x[i];
    MPI_Allgatherv(part, rank + 2, MPI_DOUBLE, y, counts, starts, MPI_DOUBLE, half);
    MPI_Alltoallv(x + 9, counts, starts, MPI_DOUBLE, y + 24, mine, places, MPI_DOUBLE, half);
    MPI_Scan(x + 3, &before, 1, MPI_DOUBLE, MPI_SUM, half);
    for (int i = 0; i < n; i++) y[i] *= y[i] * before;
    free(all);
    MPI_Comm_free(&half);
}

static void exchange(int n, double* u, MPI_Comm comm) {
    MPI_Datatype pair;
    MPI_Request requests[2];
    MPI_Type_vector(2, 1, 2, MPI_DOUBLE, &pair);
    MPI_Type_commit(&pair);
    MPI_Irecv(u, 1, pair, next_by(-1), 0, comm, requests);
    MPI_Isend(u + n - 4, 1, pair, next_by(1), 0, comm, requests + 1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&pair);
}

/* A time loop on an array of unknown extent, whose ranks do unequal work and pass a passive count. */
void long_run(int n, const double* x, double* y) {
    int turn = rank_in(MPI_COMM_WORLD);
    for (int i = 0; i < n; i++) y[i] = x[i];
    for (int step = 0; step < 30; step++) {
        double fastest = 0;
        exchange(n, y, MPI_COMM_WORLD);
        MPI_Sendrecv_replace(&turn, 1, MPI_INT, next_by(1), 9, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < n; i++) fastest = fmax(fastest, y[i]);
        MPI_Allreduce(MPI_IN_PLACE, &fastest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        for (int pass = 0; pass <= turn; pass++)
            for (int i = n - 1; i > 0; i--) y[i] -= 0.2 / fastest * y[i] * (y[i] - y[i - 1]);
    }
}

void steady(int n, const double* x, double* y) {
    double change = 1, next[n];
    for (int i = 0; i < n; i++) y[i] = 0;
    //$AD FP-LOOP y
    while (change > 1e-14) {
        exchange(n, y, MPI_COMM_WORLD);
        change = 0;
        const double pull = rank_in(MPI_COMM_WORLD) == 0 ? 0.1 : 0.45;
        for (int i = 3; i < n; i++) next[i] = x[i] + pull * (sin(y[i - 3]) + y[i]);
        for (int i = 3; i < n; i++) change = fmax(change, fabs(next[i] - y[i])), y[i] = next[i];
        MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
}
