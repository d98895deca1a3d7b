/* A callee swaps two of its parameters, and the caller then overwrites a coefficient. */
#include <stdlib.h>

static void march(int n, double *u, double *v, const double *k)
{
    for (int t = 0; t < 40; t++) {
        for (int i = 1; i < n - 1; i++) v[i] = u[i] + 0.02 * k[i] * u[i] * (u[i - 1] - 2 * u[i] + u[i + 1]);
        double *old = u;
        u = v;
        v = old;
    }
}

void f(int n, const double *x, double *y)
{
    double *v = malloc(n * sizeof *v), *k = malloc(n * sizeof *k);
    for (int i = 0; i < n; i++) y[i] = v[i] = k[i] = x[i];
    march(n, y, v, k);
    for (int i = 0; i < n; i++) k[i] *= 3;
    for (int i = 0; i < n; i++) y[i] *= k[i];
    free(v), free(k);
}
