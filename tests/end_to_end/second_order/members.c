/* Derivatives in structures, by value and through a rule. */
#include <math.h>
typedef struct {
    int n;
    double gain, *w;
} model;

static int calls;

void twist(int n, double *u)
{
    calls++;
    for (int i = 0; i < n; i++) u[i] *= u[i];
}

void twist_d(int n, double *u, double *ud)
{
    for (int i = 0; i < n; i++) ud[i] *= 2 * u[i];
    twist(n, u);
}

void twist_b(int n, double *u, double *ub)
{
    for (int i = 0; i < n; i++) ub[i] *= 2 * u[i];
}

static double weigh(int n, const double *w, const double *x)
{
    double sum = 0;
    for (int i = 0; i < n; i++) sum += w[i * i % n] * sqrt(x[i]);
    return sum;
}

double f(const model *m, double a, double *x)
{
    a *= m->gain;
    twist(m->n, x);
    return a * weigh(m->n, m->w, x) / calls;
}
