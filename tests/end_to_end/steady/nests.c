/* Fixed-point loops in and around other loops. */
#include <math.h>
#include <stdlib.h>

static void implicit_step(int n, const double *x, const double *old, double **u, double **next)
{
    double change = 1;
    //$AD FP-LOOP u
    while (change > 1e-14) {
        change = 0;
        for (int i = 0; i < n; i++) {
            (*next)[i] = old[i] + 0.2 * sin((*u)[(i + 1) % n]) * x[i];
            change = fmax(change, fabs((*next)[i] - (*u)[i]));
        }
        double *spare = *u;
        *u = *next;
        *next = spare;
    }
}

void f(int n, const double *x, double *y)
{
    const double k = x[0] * x[1];
    y[0] = 0;
    for (int i = 1; i < n; i++) {
        double u = 1;
        //$AD FP-LOOP u
        for (int it = 0; it < 100; it++) {
            const double r = u * u * u + k * u - x[i] * x[i - 1];
            if (fabs(r) < 1e-14) break;
            u -= r / (3 * u * u + k);
        }
        y[i] = u;
    }

    double *a = calloc(n, sizeof *a), *b = calloc(n, sizeof *b);
    double *u = a, *next = b;
    for (int t = 0; t < 12; t++) {
        implicit_step(n, x, y, &u, &next);
        for (int i = 0; i < n; i++) y[i] = u[i];
    }

    /* A periodic orbit. */
    double change = 1;
    //$AD FP-LOOP y
    while (change > 1e-14) {
        const double before = y[0];
        for (int t = 0; t < 10; t++) {
            for (int i = 0; i < n; i++) a[i] = 0.7 * y[i] + 0.1 * cos(y[(i + 1) % n] + t) + 0.1 * b[i];
            for (int i = 0; i < n; i++) y[i] = a[i];
        }
        change = fabs(y[0] - before);
    }
    free(a);
    free(b);
}
