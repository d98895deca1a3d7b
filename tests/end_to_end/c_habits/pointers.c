/* Pointers to pointers and to functions, contexts, statics, and memory that grows. */
#include <alloca.h>
#include <math.h>
#include <stdlib.h>

static double gain;
static double *watched;

static void *checked(size_t bytes)
{
    void *memory = malloc(bytes);
    if (!memory) abort();
    return memory;
}
static double **new_matrix(int rows, int columns)
{
    double **a = checked(rows * sizeof *a);
    for (int j = 0; j < rows; j++) a[j] = checked(columns * sizeof **a);
    return a;
}
static void smooth(int rows, int columns, double **a)
{
    for (int j = 1; j < rows; j++) {
        double *row = a[j];
        for (int i = 0; i < columns; i++) row[i] *= a[j - 1][i];
    }
}
static void swap(double **a, double **b) { double *t = *a; *a = *b; *b = t; }

void part_rows(int n, const double *x, double *y)
{
    double **a = new_matrix(3, n);
    for (int j = 0; j < 3; j++)
        for (int i = 0; i < n; i++) a[j][i] = x[(i + j) % n];
    swap(&a[0], &a[2]);
    smooth(3, n, a);
    const double *both[] = {x, a[2]};
    for (int i = 0; i < n; i++) y[i] += both[i % 2][i] * a[1][i];
    for (int j = 0; j < 3; j++) free(a[j]);
    free(a);
}

void part_slots(int n, const double *x, double *y)
{
    double *u, *v, **slots[] = {&u, &v};
    for (int k = 0; k < 2; k++)
        if (!(*slots[k] = checked(n * sizeof(double)))) return;
    double **first = x[0] > 0 ? &v : &u;
    for (int i = 0; i < n; i++) u[i] = v[i] = x[i], (*first)[i] *= x[0];
    for (int i = 0; i < n; i++) y[i] += u[i] * v[i];
    for (int k = 0; k < 2; k++) free(*slots[k]);
}

typedef double (*integrand)(double, void *);
typedef struct { double width; } bump;
typedef struct { integrand at; void *context; } term;
static double gaussian(double t, void *context) { return exp(-t * t / ((const bump *)context)->width); }
static double line(double t, void *context) { const double *c = context; return c[0] + c[1] * t; }
static double integrate(integrand g, void *context, double to) { return to * g(to / 2, context); }
static double square(double t) { return t * t; }
static double cube(double t) { return t * t * t; }

void part_functions(int n, const double *x, double *y)
{
    static double (*const powers[])(double) = {square, cube, sin};
    bump b = {1 + x[0] * x[0]};
    double c[2] = {x[1], x[2]};
    const term kept = {gaussian, &b};
    for (int i = 0; i < n; i++)
        y[i] += integrate(gaussian, &b, x[i]) + integrate(line, c, x[i]) + powers[i % 3](x[i]) +
                (kept.at ? kept.at(x[i], kept.context) : 0);
}

static double remembered(double value, int restart)
{
    static double last = 0.5;
    static int calls;
    if (restart) last = 1, calls = 0;
    last = last * value + ++calls;
    return last;
}
static void scale(double *value, double by) { *value *= by; }

void part_statics(int n, const double *x, double *y)
{
    gain = x[0];
    scale(&gain, x[1]);
    watched = &gain;
    *watched += x[2];
    for (int i = 0; i < n; i++) y[i] += gain * remembered(0.5 * x[i], i == 0);
}

typedef struct { const double *begin, *end; } span;
static double total(span s)
{
    double sum = 0;
    for (const double *p = s.begin; p != s.end; p++) sum += *p * sum + *p;
    return sum;
}

void part_memory(int n, const double *x, double *y)
{
    double *list = NULL, *few = alloca(2 * sizeof *few);
    int count = 0;
    for (int i = 0; i < n; i += 3) {
        double *grown = realloc(list, (count + 1) * sizeof *list);
        list = grown;
        list[count++] = 0.1 * x[i];
    }
    few[1] = x[1];
    y[0] += few[1] * total((span){list, list + count});
    free(list);
}

void f(int n, const double x[n], double y[n])
{
    for (int i = 0; i < n; i++) y[i] = 0;
    part_rows(n, x, y);
    part_slots(n, x, y);
    part_functions(n, x, y);
    part_statics(n, x, y);
    part_memory(n, x, y);
}
