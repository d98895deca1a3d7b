/* Heads whose sparsity depends on the way that their data take. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void upwind(int n, const double *x, double *y)
{
    for (int i = 1; i < n - 1; i++) {
        double slope;
        if (x[i] > 0)
            slope = x[i] - x[i - 1];
        else
            slope = x[i + 1] - x[i];
        y[i] = x[i] * slope;
    }
}

void chosen_index(int n, const double *x, double *y)
{
    for (int i = 1; i < n - 1; i++) {
        int from = i;
        if (x[i] > 0.3)
            from--;
        else if (x[i] < -0.3)
            from++;
        y[i] = x[i] * x[from] + x[i + (x[i] < 0) - (x[i] > 0)];
    }
}

void chosen_pointer(int n, const double *x, double *y)
{
    for (int i = 1; i < n - 1; i++) {
        const double *side = x[i] > 0 ? x + i - 1 : x + i + 1;
        y[i] = x[i] * side[0];
    }
}

struct cell {
    double rho, u;
};

void chosen_record(int n, const double *x, double *y)
{
    struct cell cells[n];
    for (int i = 0; i < n; i++) cells[i] = (struct cell){x[i], x[i] * x[i]};
    for (int i = 1; i < n - 1; i++) {
        const struct cell *side = &cells[i + 1];
        if (x[i] > 0) side = &cells[i - 1];
        y[i] = x[i] * side->rho * side->u;
    }
}

struct edge {
    int from, to;
};
/* The first member is zero, which is no null handle. */
struct edge all_edges[] = {{0, 1}, {1, 2}, {2, 0}}, *edges = all_edges;

void edge_records(int n, const double *x, double *y)
{
    for (int e = 0; e < 3 && e < n; e++)
        if (x[e] > 0) y[edges[e].from] = x[edges[e].to] * x[edges[e].to];
}

static double minmod(double a, double b)
{
    if (a * b <= 0) return 0;
    if (fabs(a) < fabs(b)) return a;
    return b;
}

void limiter(int n, const double *x, double *y)
{
    for (int i = 1; i < n - 1; i++) y[i] = minmod(x[i] - x[i - 1], x[i + 1] - x[i]) + fmax(x[i], 0);
}

/* Recursion keeps it a routine of its own. */
static void fill(int depth, int count, const double *from, double flux[count][count])
{
    if (depth > 0) {
        fill(depth - 1, count, from, flux);
        return;
    }
    for (int k = 0; k < count; k++) flux[k][0] = from[0] * from[0] + k;
}

void reused_work(int n, const double x[n], double y[n])
{
    int count = n / 8;
    double flux[count][count];
    for (int i = 1; i < n - 1; i++) {
        if (x[i] > 0)
            fill(1, count, &x[i - 1], flux);
        else
            fill(1, count, &x[i + 1], flux);
        y[i] = flux[count - 1][0] * x[i];
    }
}

void early_exit(int n, const double *x, double *y)
{
    for (int i = 1; i < n - 1; i++) {
        double sum = 0;
        for (int k = i - 1; k < i + 2 && k < n; k++) {
            sum += x[k] * x[k];
            if (sum > 0.5) break;
        }
        y[i] = sum;
    }
}

void counting_while(int n, const double *x, double *y)
{
    for (int i = 1; i < n - 1; i++) {
        double sum = 0;
        int k = i - 1;
        while (k <= i + 1) {
            sum += x[k] * x[k];
            if (sum > 0.5) break;
            k++;
        }
        y[i] = sum;
    }
}

/* Each round hands a value on by one place, so the last comes in only with the third. */
void settling(int n, const double *x, double *y)
{
    for (int i = 1; i < n - 1; i++) {
        double a = 0, b = x[i - 1], c = x[i], d = x[i + 1], left = 2 + 2 * x[i];
        while (left > 0) {
            a = 0.5 * a + sin(b);
            b = c;
            c = d;
            left -= 1;
        }
        y[i] = a;
    }
}

void mixed_test(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        y[i] = x[i] * x[i];
        if (i > 0 && x[i] > 0) y[i] += x[i - 1];
    }
}

static const double table[] = {1, 2, 4, 8, 16, 32};

void passive_table(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) {
        int k = (int)(2 * x[i] + 2);
        y[i] = table[k] * x[i] * x[i];
    }
}

void departure(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = x[i] * x[(i + (int)(4 * x[i] + 4)) % n];
}

void long_sum(int n, const double *x, double *y)
{
    double sum = 0;
    for (int i = 0; i < n; i++) sum += x[i] * x[i];
    y[0] = sum;
    for (int i = 1; i < n; i++) y[i] = sin(x[i]);
}

double cblas_ddot(int n, const double *x, int incx, const double *y, int incy);
void cblas_daxpy(int n, double alpha, const double *x, int incx, double *y, int incy);
void dgemv_(const char *trans, const int *m, const int *n, const double *alpha, const double *a, const int *lda,
            const double *x, const int *incx, const double *beta, double *y, const int *incy);

void with_blas(int n, const double x[n], double y[n])
{
    const int one = 1, two = 2;
    const double a[] = {1, 2, 3, 4}, alpha = 1, beta = 0;
    double pair[2] = {0, 0};
    for (int i = 0; i < n - 1; i += 2) {
        dgemv_("N", &two, &two, &alpha, a, &two, x + i, &one, &beta, pair, &one);
        y[i] = pair[0] * pair[1];
    }
    cblas_daxpy(n, 2, x, 1, y, 1);
    y[1] += cblas_ddot(2, x + 4, 1, x + 8, 1);
}

int calls;
static double *history;

void stateful(int n, const double *x, double *y)
{
    if (n > 1000) {
        fprintf(stderr, "too large\n");
        exit(1);
    }
    if (!history) history = calloc(1000, sizeof *history);
    printf("call %d\n", ++calls);
    for (int i = 0; i < n; i++) {
        history[i] += 1;
        y[i] = (y[i] + history[i]) * x[i] * calls;
    }
}

void single(int n, const float *x, float *y)
{
    for (int i = 1; i < n; i++) y[i] = x[i] > 0 ? x[i] * x[i - 1] : (double)x[i] * x[i];
}

struct mesh {
    int edges;
    const int *ends;
    const double *speed;
};

double on_mesh(const struct mesh *mesh, double viscosity, const double *u, double *r)
{
    for (int e = 0; e < mesh->edges; e++) {
        int a = mesh->ends[2 * e], b = mesh->ends[2 * e + 1];
        int up = mesh->speed[e] > 0 ? a : b;
        double flux = mesh->speed[e] * u[up] * u[up];
        if (e == 0) flux += viscosity * (u[a] - u[b]);
        r[a] -= flux;
        r[b] += flux;
    }
    return u[0] * viscosity;
}
