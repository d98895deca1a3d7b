/* A periodic line, cut among the ranks; u[0] and u[n + 1] are ghosts. The second exchange hands on what the
 * first brought, and the reduction reaches every rank. */
#include <math.h>
#include <mpi.h>

static void exchange(int n, double *u)
{
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Request requests[4];
    MPI_Irecv(&u[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&u[n + 1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&u[n], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&u[1], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

void ring(int n, double u[n + 2], double r[n])
{
    double slope[n + 2], largest;
    exchange(n, u);
    for (int i = 1; i <= n; i++) slope[i] = u[i] > 0 ? u[i] * u[i - 1] : sin(u[i + 1]);
    exchange(n, slope);
    for (int i = 1; i <= n; i++) r[i - 1] = slope[i + 1] * slope[i - 1];
    MPI_Allreduce(&u[1], &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    r[0] += largest;
}
