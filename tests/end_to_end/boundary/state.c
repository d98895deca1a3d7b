/* Heads whose inputs and outputs lie in structures and tables, with no extents. */
#include <math.h>
#include <stdlib.h>

typedef struct { double *u, *w; } velocity_t;
typedef struct { velocity_t v; double *work; double gain; } fields_t;
typedef struct { double rho, mom[2]; int kind; } cell_t;

static void add_flux(int n, double *to, const double *from, double gain)
{
    for (int i = 1; i < n; i++) to[i] += gain * from[i] * from[i - 1];
}

void by_value(int n, fields_t all)
{
    for (int i = 0; i < n; i++) all.work[i] = sin(all.v.w[i]);
    add_flux(n, all.v.u, all.work, all.gain);
    add_flux(n, all.v.w, all.v.u, 0.5);
}

static void push(int n, cell_t *cells, double dt)
{
    for (int i = 1; i < n; i++) cells[i].rho += dt * cells[i - 1].mom[cells[i].kind] / cells[i - 1].rho;
}

void in_cells(int n, cell_t *cells, double dt)
{
    push(n, cells, dt);
    push(n - 1, cells + 1, dt * dt);
}

void in_rows(int n, double **u, double **work)
{
    for (int j = 0; j < n; j++)
        for (int i = 0; i <= j; i++) work[j][i] = u[j][i] * u[i][0];
    for (int j = 1; j < n; j++) add_flux(j + 1, u[j], work[j], 0.3);
}

void swapping(int n, velocity_t *v)
{
    for (int step = 0; step < 3; step++) {
        for (int i = 0; i < n; i++) v->w[i] = sin(v->u[i]) * v->u[n - 1 - i];
        double *swap = v->u;
        v->u = v->w;
        v->w = swap;
    }
}

static double *now, *next;

static void update(int n)
{
    for (int i = 0; i < n; i++) next[i] = now[i] * cos(now[n - 1 - i]);
    double *swap = now;
    now = next;
    next = swap;
}

void with_globals(int n)
{
    for (int step = 0; step < 3; step++) update(n);
}

static double *filled(int n, double phase)
{
    double *values = malloc(n * sizeof *values);
    for (int i = 0; i < n; i++) values[i] = 1 + 0.4 * sin(phase + i);
    return values;
}

int main(void)
{
    const int n = 6;
    fields_t all = {{filled(n, 0), filled(n, 1)}, filled(n, 2), 0.7};
    by_value(n, all);
    swapping(n, &all.v);
    cell_t *cells = malloc(n * sizeof *cells);
    for (int i = 0; i < n; i++) cells[i] = (cell_t){1 + 0.1 * i, {sin(i), cos(i)}, i % 2};
    in_cells(n, cells, 0.2);
    double **u = malloc(n * sizeof *u), **work = malloc(n * sizeof *work);
    for (int j = 0; j < n; j++) u[j] = filled(j + 1, j), work[j] = filled(j + 1, 0);
    in_rows(n, u, work);
    now = filled(n, 0), next = filled(n, 1);
    with_globals(n);
    return 0;
}
