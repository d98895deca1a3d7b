/* Heads with structures of pointers, and hidden state. */
#include "model.h"

static double offset = 2;

void stress(const model *m, double *y)
{
    for (int i = 0; i < m->n; i++) y[i] = m->scale * m->rho[i] * m->c.c11[i] + offset;
}

static void square(coefficients c, int n)
{
    for (int i = 0; i < n; i++) c.c11[i] *= c.c12[i];
}

void both(coefficients c, int n) { square(c, n); }

double remember(double x)
{
    static int calls = 0;
    offset += 1;
    return ++calls * offset * x;
}
