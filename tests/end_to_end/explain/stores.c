/* Each routine makes an adjoint store in another way. */
#include <math.h>
#include <stdlib.h>

int calls;
double gain = 0.5;

static void relax(int m, double *u)
{
    static int sweeps;
    sweeps++;
    for (int i = 1; i < m; i++) /* recurrence */
        u[i] = sin(u[i - 1]) * u[i] + gain;
}

static void triangle(int n, double *u)
{
    for (int i = 0; i < n; i++) /* triangle */
        for (int j = 0; j < i; j++)
            u[i] = cos(u[i]) * u[j];
}

static void rows(int n, const int *start, double *u)
{
    for (int i = 0; i < n; i++) /* rows */
        for (int k = start[i]; k < start[i + 1]; k++)
            u[0] = sin(u[0]) + u[i];
}

static void march(int n, int steps, double *u)
{
    double *next = malloc(n * sizeof(double));
    for (int t = 0; t < steps; t++) { /* steps */
        for (int i = 1; i < n - 1; i++) /* stencil */
            next[i] = u[i] + 0.1 * u[i] * (u[i - 1] - u[i + 1]);
        for (int i = 1; i < n - 1; i++)
            u[i] = next[i];
    }
    free(next);
}

static double pressure(double density) { return density * density; }

void model(int n, int steps, int smooth, const int *start, const double *x, double *y)
{
    double *u = malloc(n * sizeof(double));
    calls++;
    for (int i = 0; i < n; i++) /* copy */
        u[i] = 0.5 * x[i];
    const int half = n / 2;
    relax(half + 1, u);
    if (smooth)
        for (int i = 2; i < n; i += 3) /* strided */
            u[i] = u[i] * u[i - 2] * u[0];
    for (int i = n - 2; i > 0; i -= 2) /* downwards */
        u[0] = u[i] * sin(u[0]);
    triangle(n, u);
    rows(n, start, u);
    march(n, steps, u);
    for (int i = 0; i < n; i++) /* output */
        y[i] = pressure(u[i]);
    free(u);
}

void clipped(int n, const double *x, double *y)
{
    double s = x[0];
    for (int i = 0; i < n; i++)
        if (x[i] > 0.5) s = s * sin(s) + x[i];
    while (s < 100) /* until */
        s = s * s + 2;
    y[0] = s;
}
