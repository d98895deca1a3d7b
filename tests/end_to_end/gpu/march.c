/* A time loop over two buffers, and a sum at its end. */
#include <stdlib.h>

static void advance(int n, const double *k, const double *u, double *next)
{
    for (int i = 1; i < n - 1; i++)
        next[i] = u[i] + 0.1 * k[i] * u[i] * (u[i + 1] - 2 * u[i] + u[i - 1]);
}

void march(int n, int steps, const double *x, const double *k, double *y)
{
    double *u = calloc(n, sizeof *u), *next = calloc(n, sizeof *next);
    for (int i = 1; i < n - 1; i++)
        u[i] = x[i];
    for (int t = 0; t < steps; t++) {
        advance(n, k, u, next);
        double *swap = u;
        u = next;
        next = swap;
    }
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += u[i] * u[i];
    *y = sum;
    free(u);
    free(next);
}
