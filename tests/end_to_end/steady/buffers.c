/* State behind pointers whose extents are not declared. */
#include <math.h>
#include <stdlib.h>

static double sweep(int n, const double *x, const double *u, double *next)
{
    double change = 0;
    next[0] = u[0];
    for (int i = 1; i < n; i++) {
        next[i] = 0.4 * sin(u[i - 1]) + 0.2 * u[i] + x[i];
        change = fmax(change, fabs(next[i] - u[i]));
    }
    return change;
}

/* The first element travels between the buffers, so the parity of the count matters. */
static void swapped(int n, const double *x, double *y, int least)
{
    double *a = calloc(n, sizeof *a), *b = calloc(n, sizeof *b);
    double *u = a, *next = b;
    u[0] = x[0] * x[0];
    //$AD FP-LOOP u
    for (int it = 0;; it++) {
        const double change = sweep(n, x, u, next);
        double *old = u;
        u = next;
        next = old;
        if (change < 1e-14 && it % 2 == least) break;
    }
    for (int i = 0; i < n; i++) y[i] += u[i];
    free(a);
    free(b);
}

static void flipped(int n, const double *x, double *y)
{
    double *u = calloc(2 * n, sizeof *u);
    int now = 0;
    double change;
    /* $AD FP-LOOP "u" adj_residual=1e-14 */
    do {
        change = sweep(n, x, u + now * n, u + (1 - now) * n);
        now = 1 - now;
    } while (change > 1e-14);
    for (int i = 0; i < n; i++) y[i] += 3 * u[now * n + i];
    free(u);
}

/* Indirect, with scratch space in each iteration, and a test between the two halves of a swap. */
static int on_a_graph(int n, const int *other, const double *x, double *u, double *next, double *y)
{
    // $AD FP-LOOP u
    for (int it = 0; it < 1000; it++) {
        double *flux = calloc(n, sizeof *flux);
        double change = 0;
        for (int i = 0; i < n; i++) flux[other[i]] += 0.3 * cos(u[i]);
        for (int i = 0; i < n; i++) {
            next[i] = flux[i] + x[other[i]];
            change += fabs(next[i] - u[i]);
        }
        free(flux);
        if (change < 1e-14) {
            for (int i = 0; i < n; i++) y[i] += next[i] * u[i];
            return it;
        }
        double *old = u;
        u = next;
        next = old;
    }
    return -1;
}

void f(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = 0;
    swapped(n, x, y, 0);
    swapped(n, x, y, 1);
    flipped(n, x, y);
    int *other = malloc(n * sizeof *other);
    double *work = calloc(2 * n, sizeof *work);
    for (int i = 0; i < n; i++) other[i] = (i + 3) % n;
    on_a_graph(n, other, x, work, work + n, y);
    free(work);
    free(other);
}
