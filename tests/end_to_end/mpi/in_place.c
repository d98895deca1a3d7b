/* Fields that are themselves the buffers of non-blocking messages. */
#include <mpi.h>

typedef struct {
    int nx, ny;
    double *h, *next;
} Grid;

static void exchange(Grid* g) {
    const int w = g->nx + 2;
    int rank, ranks;
    MPI_Request requests[2];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Irecv(g->h, w, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&g->h[g->ny * w], w, MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

double swapped(Grid* g) {
    const int w = g->nx + 2;
    for (int t = 0; t < 3; t++) {
        exchange(g);
        for (int j = 1; j <= g->ny; j++)
            for (int i = 1; i <= g->nx; i++)
                g->next[j * w + i] = g->h[j * w + i - 1] * g->h[j * w + i + 1] + g->h[(j - 1) * w + i];
        double* old = g->h;
        g->h = g->next;
        g->next = old;
    }
    double sum = 0;
    for (int j = 1; j <= g->ny; j++)
        for (int i = 1; i <= g->nx; i++) sum += g->h[j * w + i] * g->h[j * w + i];
    return sum;
}

/* The length is set before the message that brings the true one arrives. */
double sized_by_message(Grid* g) {
    int length;
    MPI_Request request;
    MPI_Recv_init(&length, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    length = 3;
    MPI_Start(&request);
    MPI_Send(&g->nx, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    for (int i = 0; i < length; i++) g->next[i] = g->h[i] * g->h[0];
    double* old = g->h;
    g->h = g->next;
    g->next = old;
    return g->h[length - 1];
}

static void multiply(int n, const double* a, const double* b, double* y) {
    for (int i = 0; i < n; i++) y[i] = a[i] * b[i];
}

/* One kernel reaches two overlapping stretches of the buffer, each under its own name. */
void two_names(int n, const double* x, double* u, double* y) {
    MPI_Request request;
    MPI_Irecv(u, 2 * n, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(x, 2 * n, MPI_DOUBLE, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    multiply(n, u, x[0] > -1e9 ? u + n - 1 : x, y);
}
