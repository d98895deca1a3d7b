/* A least-squares cost with a stencil, a recurrence, calls, a scatter and a time loop. */
#include <math.h>
#include <stdlib.h>

static void diffuse(int n, const double *k, const double *u, double *next)
{
    next[0] = u[0];
    next[n - 1] = u[n - 1];
    for (int i = 1; i < n - 1; i++) next[i] = u[i] + 0.1 * k[i] * u[i] * (u[i - 1] - 2 * u[i] + u[i + 1]);
}

static double sweep(int n, double *u)
{
    double last = 0.5;
    for (int i = 0; i < n; i++) {
        if (u[i] > last) last = sqrt(u[i]) / (1 + last * last);
        u[i] = u[i] * cos(last);
    }
    return last;
}

void model(int n, const double *x, double *state)
{
    double *u = malloc(n * sizeof *u), *next = malloc(n * sizeof *next);
    for (int i = 0; i < n; i++) u[i] = pow(x[i], 1.5) / fmax(x[(i + 1) % n], 0.7);
    for (int step = 0; step < 12; step++) {
        diffuse(n, x, u, next);
        double *old = u;
        u = next;
        next = old;
    }
    const double last = sweep(n, u);
    for (int i = 0; i < n; i++) state[i] = last * u[i] / x[i * i % n];
    free(u);
    free(next);
}

void f(int n, const double *x, const double *wanted, double *y)
{
    double *state = malloc(n * sizeof *state);
    model(n, x, state);
    double sum = 0;
    for (int i = 0; i < n; i++) sum += (state[i] - wanted[i]) * (state[i] - wanted[i]);
    *y = sum;
    free(state);
}
