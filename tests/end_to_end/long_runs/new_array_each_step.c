/* Each step allocates the next state and frees the last. */
#include <stdlib.h>

void f(int n, const double *x, double *y)
{
    double *u = malloc(n * sizeof *u);
    for (int i = 0; i < n; i++) u[i] = x[i];
    for (int t = 0; t < 30; t++) {
        double *next = malloc(n * sizeof *next);
        for (int i = 0; i < n; i++) next[i] = u[i] + 0.02 * u[i] * (u[(i + 1) % n] - u[i]);
        free(u);
        u = next;
    }
    for (int i = 0; i < n; i++) y[i] = u[i];
    free(u);
}
