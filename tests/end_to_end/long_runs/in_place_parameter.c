/* The state is the caller's array, of unknown extent, and the loop is in a callee. */
#include <math.h>

static void march(int n, int steps, const double *k, double *u)
{
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            u[i] += 0.05 * k[i] * sin(u[i - 1] - u[i + 1]) + 1e-3 * t;
}

void f(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = x[i];
    march(n, n / 2, x, y);
    for (int i = 0; i < n; i++) y[i] *= y[i];
}
