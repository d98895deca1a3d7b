/* Structs in every position. Each part adds to all of y, and f calls them all. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct { double x, y, z; } vec;
typedef struct { double rho, mom[2]; int kind; } cell;
typedef struct grid {
    int n;
    double dx, *u, *v;
    double (*corner)[2];
    cell *cells;
    struct { double gain; unsigned flips : 2; } control;
} grid;

static const vec gravity = {0, 0.5, -1};
static struct { double scale; double *work; } shared;

static vec make(double x, double y, double z) { return (vec){x, y, z}; }
static vec cross(vec a, vec b)
{
    vec c = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
    return c;
}
static double dot(const vec *a, const vec *b) { return a->x * b->x + a->y * b->y + a->z * b->z; }
static double stretched(vec a) { a.x *= a.y; return a.x + a.z; }
static void turn(vec *to, vec from) { to->x = from.y * from.z, to->y = from.x; }
static void twice(double *value) { *value *= 2; }

void part_values(int n, const double *x, double *y)
{
    vec turning = make(x[0], x[1], x[2]);
    for (int i = 0; i + 2 < n; i++) {
        const vec here = {x[i], x[i + 1], x[i + 2]};
        turning = i % 2 ? cross(here, gravity) : (vec){turning.y, turning.x, here.z};
        twice(&turning.z);
        turn(&turning, turning);
        y[i] += dot(&turning, &here) + stretched(turning) + turning.x + dot(&gravity, &here);
    }
}

static grid *new_grid(int n)
{
    grid *g = calloc(1, sizeof *g);
    g->n = n;
    g->u = malloc(n * sizeof *g->u);
    g->v = malloc(n * sizeof *g->v);
    g->corner = malloc(n * sizeof *g->corner);
    g->cells = malloc(n * sizeof(cell));
    return g;
}
static void delete_grid(grid *g)
{
    if (!g) return;
    free(g->u), free(g->v), free(g->corner), free(g->cells);
    free(g);
}
static cell *cell_at(grid *g, int i) { return &g->cells[i % g->n]; }
static void step(grid *g)
{
#pragma omp parallel for
    for (int i = 0; i < g->n; i++) {
        const cell *c = &g->cells[i];
        g->v[i] = g->u[i] * c->rho + g->dx * c->mom[1] * g->corner[i][1];
    }
    double *old = g->u;
    g->u = g->v;
    g->v = old;
    g->control.flips++;
}

void part_heap(int n, const double *x, double *y)
{
    grid *g = new_grid(n);
    g->dx = x[0];
    twice(&g->dx);
    memset(g->cells, 0, n * sizeof(cell));
    for (int i = 0; i < n; i++) {
        g->u[i] = x[i];
        g->corner[i][1] = sin(x[i]);
        cell_at(g, i + 1)->rho = cos(x[i]);
        g->cells[i].mom[1] += x[i];
    }
    g->cells[0] = g->cells[1];
    for (int t = 0; t < 5; t++) step(g);
    for (int i = 0; i < n; i++) y[i] += g->u[i] * g->control.flips;
    delete_grid(g);
}

static double weigh(const cell *first, const cell *end)
{
    double sum = 0;
    for (const cell *c = first; c < end; c++) sum += c->rho * c->mom[0];
    return sum;
}

void part_arrays(int n, const double *x, double *y)
{
    cell few[3] = {{x[0], {x[1], 1}, 0}, {.rho = 2, .mom = {x[2]}}}, copy[3];
    cell many[n];
    for (int i = 0; i < n; i++) many[i] = (cell){x[i], {x[n - 1 - i], 0}, i};
    memcpy(copy, few, sizeof few);
    few[0].rho = 0;
    y[0] += weigh(copy, copy + 3) * weigh(many + 1, many + n) + few[0].rho;
}

typedef struct { const grid *on; double factor; } context;
static void fill(int i) { shared.work[i] *= shared.scale; }
static double sample(const context *c, int i) { return c->factor * c->on->u[i] * c->on->dx; }

void part_nested(int n, const double *x, double *y)
{
    grid local = {.n = n, .dx = x[1], .u = malloc(n * sizeof(double))};
    const context c = {&local, x[2]};
    shared.scale = x[3];
    shared.work = local.u;
    for (int i = 0; i < n; i++) local.u[i] = x[i], fill(i);
    for (int i = 0; i < n; i++) y[i] += sample(&c, i);
    free(local.u);
}

void f(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = 0;
    part_values(n, x, y);
    part_heap(n, x, y);
    part_arrays(n, x, y);
    part_nested(n, x, y);
}
