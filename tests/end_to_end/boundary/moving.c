/* Structures, tables and a cache that callees allocate, swap and free. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
typedef struct {
    int n;
    double *u, *v, **rows;
    double c;
} grid;
static grid G;
static double* work;
static int cap;
static double** tab;
static double* scratch(int n) {
    if (n > cap) {
        free(work);
        work = malloc(n * sizeof *work);
        cap = n;
    }
    return work;
}
static void step(grid* g) {
    double* w = scratch(g->n);
    for (int i = 0; i < g->n; i++) w[i] = g->u[i] * g->u[g->n - 1 - i];
    for (int i = 0; i < g->n; i++) g->v[i] = sin(w[i]) * g->c + g->rows[i % 2][0];
    double* t = g->u;
    g->u = g->v;
    g->v = t;
    g->rows[0] = g->u + 1;
    g->c *= g->u[0];
}
static void init(grid* g, int n, const double* x) {
    g->n = n;
    g->u = malloc(n * sizeof(double));
    g->v = calloc(n, sizeof(double));
    g->c = x[0];
    memcpy(g->u, x, n * sizeof(double));
    g->rows = malloc(2 * sizeof(double*));
    g->rows[0] = g->u;
    g->rows[1] = g->u + 2;
    for (int i = 0; i < n; i++) g->v[i] = 0;
}
static void done(grid* g) {
    free(g->u);
    free(g->v);
    free(g->rows);
}
static double run(grid* g, int k) {
    double s = 0;
    if (k == 0) return g->u[0];
    step(g);
    for (int i = 0; i < g->n; i++) s += g->u[i] * g->v[i];
    return s * run(g, k - 1);
}
static double inner(int n, const double* x) {
    grid g;
    init(&g, n, x);
    double r = run(&g, 2);
    done(&g);
    return r;
}
void f(int n, const double* x, double* y) {
    init(&G, n / 2, x);
    y[0] = run(&G, 2);
    grid* many = malloc(2 * sizeof *many);
    for (int k = 0; k < 2; k++) init(many + k, n - k, x + k);
    for (int k = 0; k < 3; k++) step(&many[k % 2]);
    tab = malloc(2 * sizeof *tab);
    for (int k = 0; k < 2; k++) tab[k] = many[k].u;
    for (int i = 1; i < n - 1; i++) y[i] = tab[i % 2][i] * G.u[1] * many[0].c;
    y[n - 1] = inner(n, x) * inner(n - 3, x + 1);
    for (int k = 0; k < 2; k++) done(many + k);
    free(many);
    free(tab);
    done(&G);
}

int main(void) {
    double x[12], y[12];
    for (int i = 0; i < 12; i++) x[i] = 0.7 + 0.2 * sin(i);
    f(12, x, y);
    return 0;
}
