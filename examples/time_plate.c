/* Times plate and its adjoint, which gives the whole gradient in one call. */
#include "plate_b.h"

#include <omp.h>
#include <stdio.h>

void plate(int n, const double *u, const double *k, double *r);

enum { n = 2000, rounds = 20 };
static double u[n * n], ub[n * n], k[n * n], kb[n * n], r[n * n], rb[n * n];

int main(void)
{
    double original = 1e9, adjoint = 1e9;
    for (int round = 0; round < rounds; round++) {
        for (int p = 0; p < n * n; p++) {
            u[p] = p % 7;
            k[p] = 1 + p % 3;
            rb[p] = 1;
        }
        const double start = omp_get_wtime();
        plate(n, u, k, r);
        const double middle = omp_get_wtime();
        plate_b(n, u, ub, k, kb, r, rb);
        const double end = omp_get_wtime();
        if (middle - start < original) original = middle - start;
        if (end - middle < adjoint) adjoint = end - middle;
    }
    printf("%d x %d cells on %d threads, best of %d\n", n, n, omp_get_max_threads(), rounds);
    printf("plate    %7.2f ms\n", 1e3 * original);
    printf("plate_b  %7.2f ms  (%.1f times as long, for all %d partial derivatives)\n", 1e3 * adjoint,
           adjoint / original, 2 * n * n);
    return 0;
}
