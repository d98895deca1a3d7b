/* Compares the Jacobian of ring.c with the tangent's columns. Rank k has 1 + 4k points, and later the last has
 * one more. */
#include "ring_ad.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 32 };

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    srand(rank + 1);
    ebbtide_jacobian matrix = {0};
    for (int point = 0; point < 4; point++) {
        const int n = 1 + 4 * rank + (point > 1 && rank == size - 1), first = rank * (2 * rank - 1);
        double u[MOST], r[MOST];
        int64_t numbers[MOST];
        for (int i = 0; i < n + 2; i++) {
            u[i] = 2.0 * rand() / RAND_MAX - 1;
            numbers[i] = i == 0 || i > n ? -1 : first + i - 1;
        }
        ebbtide_jacobian_number_columns(&matrix, n + 2, numbers);
        ring_j(n, u, r, &matrix);
        for (int column = 0; column < matrix.columns; column++) {
            double ud[MOST], rd[MOST];
            for (int i = 0; i < n + 2; i++) ud[i] = numbers[i] == column;
            ring_d(n, u, ud, r, rd);
            for (int row = 0; row < n; row++) {
                for (int64_t k = matrix.row_start[row]; k < matrix.row_start[row + 1]; k++)
                    if (matrix.column[k] == column) rd[row] -= matrix.value[k];
                if (!(fabs(rd[row]) < 1e-14) || matrix.row_number[row] != first + row) MPI_Abort(MPI_COMM_WORLD, 3);
            }
        }
    }
    if (ebbtide_jacobian_write(&matrix, "ring.mtx") != 0) MPI_Abort(MPI_COMM_WORLD, 4);
    if (rank == 0) printf("%ld rows here, %ld patterns\n", (long)matrix.rows, (long)matrix.patterns);
    ebbtide_jacobian_free(&matrix);
    return MPI_Finalize();
}
