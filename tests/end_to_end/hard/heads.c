/* Each function f_* is a head that once went wrong, or that takes a rare path. */
#include <math.h>
#include <stdlib.h>

void f_swapped_arguments(int n, double *x, double *y)
{
    for (int t = 0; t < 3; t++) {
        for (int i = 1; i < n - 1; i++) y[i] = x[i - 1] * x[i + 1] + 0.5 * y[i];
        double *swap = x;
        x = y, y = swap;
    }
}

static void walk(int n, const double *p, const double *other, double *out)
{
    const double *row = n > 4 ? p : other;
    for (int i = 0; i < n; i++) out[i] += row[i] * row[n - 1 - i];
}

void f_pointer_in_callee(int n, const double *x, double *y)
{
    double small[4] = {x[0], x[1], x[2], x[3]};
    walk(n, x, small, y);
    walk(4, x, small, y);
}

void f_discarded_logarithm(int n, const double *x, double *y)
{
    double logarithm[n];
    for (int i = 0; i < n; i++) logarithm[i] = log(i % 2 ? x[i] : -x[i]);
    for (int i = 0; i < n; i++) {
        const double product = logarithm[i] * x[i];
        y[i] = logarithm[i] > -9 ? product : x[i];
    }
}

void f_limiter_of_nothing(int n, const double *x, double *y)
{
    for (int i = 1; i < n; i++) {
        const double wet = i % 3 ? 1 : 0, ratio = wet * x[i] / (wet * x[i - 1]);
        y[i] = fmax(0.1, ratio) * x[i] + fmin(ratio, 9) * x[i - 1];
    }
}

void f_output_only_incremented(int n, const double *x, double *y)
{
    int i = 0;
    while (x[i] < 9 && ++i < n) y[i % 3] += i;
    y[3] += x[0] * x[1];
}

void f_input_as_scratch(int n, double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        const int k = (int)(3 * x[i] + 0.01) % n;
        y[i] = x[i] * x[k];
        x[(7 * i) % n] *= 0.99;
    }
}

void f_clamped_work_array(int n, const double *x, double *y, double *work)
{
    for (int i = 0; i < n; i++) work[i] = x[i] * x[i];
    for (int i = 0; i < n; i++) y[i] = work[i > 0 ? i - 1 : 0] * work[(i + 1) % n];
}

static void halve_while_large(int n, const double *p, double *q)
{
    for (int i = 0; i < n; i++) {
        double t = 1 + p[i];
        while (t > 0.9) t *= 0.6;
        if (p[i] > 0.7) q[i] *= cos(t);
    }
}

void f_callee_inlined_for_a_journal(int n, double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = x[i];
    halve_while_large(n, y, x);
    for (int i = 1; i < n; i++) y[i] = y[i - 1] * x[i];
}

void f_index_after_loop(int n, const double *x, double *y)
{
    int i;
    double total = 0;
    for (i = 0; i < n; i += 2) {
        total += x[i] * total + 0.1;
        if (total > 3) break;
    }
    y[i / 2] = total * x[i / 2];
}

static void multiply(int n, const double *a, const double *b, double *c)
{
#pragma omp parallel for
    for (int i = 1; i < n; i++) c[i] = a[i] * b[i - 1];
}

void f_one_array_twice(int n, const double *x, double *y) { multiply(n, x, x, y); }

void f_fresh_buffer_each_step(int n, const double *x, double *y)
{
    double *now = malloc(n * sizeof *now);
    for (int i = 0; i < n; i++) now[i] = x[i];
    for (int t = 0; t < 4; t++) {
        double *next = malloc(n * sizeof *next);
        for (int i = 0; i < n; i++) next[i] = sin(now[i]) * now[(i + 1) % n];
        free(now);
        now = next;
    }
    for (int i = 0; i < n; i++) y[i] = now[i];
    free(now);
}

static double pairwise(const double *p, int n)
{
    return n == 1 ? *p * *p : sin(pairwise(p, n / 2)) * pairwise(p + n / 2, n - n / 2);
}

static void even_step(int n, double *u, double a);
static void odd_step(int n, double *u, double a)
{
    a *= u[0];
    u[n - 1] *= a;
    if (n > 8) even_step(n - 1, u + 1, a);
    u[0] += a * u[1];
}
static void even_step(int n, double *u, double a)
{
    odd_step(n - 1, u, cos(a));
    u[n - 1] *= u[0];
}

void f_recursion(int n, const double x[n], double y[n])
{
    for (int i = 0; i < n; i++) y[i] = x[i];
    even_step(n, y, pairwise(x, n));
}

void f_head_calls_itself(int n, const double x[n], double y[n])
{
    if (n == 0) return;
    y[0] = x[0] * x[n - 1];
    f_head_calls_itself(n - 1, x + 1, y + 1);
    if (n > 1) y[0] *= y[1];
}

static void relax(int n, double *u, double *v)
{
    for (int t = 0; t < 3; t++) {
        for (int i = 1; i < n - 1; i++) v[i] = u[i - 1] * u[i + 1] + 0.5 * v[i];
        double *swap = u;
        u = v, v = swap;
    }
}

static void relax_both_halves(int n, double *u, double *v)
{
    relax(n / 2, u, v);
    relax(n / 2, v + n / 2, u + n / 2);
}

void f_callee_swaps_the_arguments(int n, double *x, double *y) { relax(n, x, y); }

void f_swaps_two_calls_down(int n, double *x, double *y) { relax_both_halves(n, x, y); }

static void subtract_first(int n, const double *p, double *q)
{
    for (int i = 1; i < n; i++) q[i] -= p[0] * p[i];
}

void f_rows_of_a_matrix(int n, double x[n][n], double y[n][n])
{
#pragma omp parallel for
    for (int j = 0; j < n; j++) subtract_first(n, &x[j][0], &y[j][0]);
}
