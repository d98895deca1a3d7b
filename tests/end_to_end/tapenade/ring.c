#include <math.h>
#include <mpi.h>

static void step(int n, int other, double u[n])
{
    double out = u[n - 1], in;
    MPI_Request requests[2];
    MPI_Irecv(&in, 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &requests[1]);
    // Both requests are open here.
    // $AD CHECKPOINT
    for (int i = 1; i < n; i++) u[i] = sin(u[i] + 0.3 * u[i - 1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    u[0] = sin(u[0] * in);
}

void f(int n, const double x[n], double y[n])
{
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < n; i++) y[i] = x[i];
    // $AD CHECKPOINT
    step(n, size - 1 - rank, y);
    // $AD BINOMIAL-CKP 6 2 1
    for (int t = 0; t < 5; t++) step(n, size - 1 - rank, y);
}
