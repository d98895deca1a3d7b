/* Arrays that are swapped at each step, and listed in tables of pointers. */
#include <math.h>
#include <stdio.h>

typedef struct {
    int n, steps;
    double *h, *q, *new_h, *new_q;
} Model;

static void wrap(Model* m) {
    const int n = m->n;
    double* fields[2] = {m->h, m->q};
    for (int k = 0; k < 2; k++)
        for (int i = 0; i < 2; i++) fields[k][i * (n + 1)] = fields[k][i == 0 ? n : 1];
}

static void exchange(double** a, double** b) {
    double* kept = *a;
    *a = *b;
    *b = kept;
}

double listed(Model* m) {
    for (int t = 0; t < m->steps; t++) {
        wrap(m);
        if (t > 100) printf("step %d\n", t);
        for (int i = 1; i <= m->n; i++) {
            m->new_h[i] = m->h[i] - 0.1 * (m->q[i + 1] - m->q[i - 1]);
            m->new_q[i] = m->q[i] - 0.1 * m->h[i] * (m->h[i + 1] - m->h[i - 1]);
        }
        exchange(&m->h, &m->new_h);
        exchange(&m->q, &m->new_q);
    }
    return m->h[1] * m->q[m->n];
}

/* No subscript tells how long the arrays are. */
double scrambled(Model* m) {
    for (int t = 0; t < m->steps; t++) {
        int at = 0;
        for (int i = 0; i < m->n; i++) {
            at = (at * 5 + 3) % m->n;
            m->new_h[i] = sin(m->h[i]) + 0.5 * m->h[at];
        }
        exchange(&m->h, &m->new_h);
    }
    return m->h[0] * m->h[1];
}

static void add_squares(int n, double** pair) {
    for (int i = 0; i < n; i++) pair[0][i] += pair[1][i] * pair[1][i];
}

/* Rows that are one array, are set again, are chosen by the data, or are passed on together. */
void f(int n, const double x[n], double y[n]) {
    double* same[3] = {y, y + 1, y};
    for (int k = 2; k >= 0; k--) {
        for (int i = 0; i < n - 1; i++) same[k][i] = same[k][i] * x[i] + same[2 - k][i];
        same[0] = y + 1;
    }
    double* three[3] = {y, y + 1, y};
    add_squares(2, three + 1);
    const double* chosen[2] = {x, y};
    for (int i = 1; i < n; i++) y[0] += chosen[i % 2][i] * x[i - 1];
}
