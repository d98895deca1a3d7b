/* A callee rotates three time levels in a structure's array of pointers. */
#include <math.h>
#include <stdlib.h>

typedef struct {
    int n;
    double *level[3];
} Wave;

static void step(Wave *wave, const double *speed)
{
    double *old = wave->level[0], *now = wave->level[1], *next = wave->level[2];
    for (int i = 1; i < wave->n - 1; i++) next[i] = 2 * now[i] - old[i] + 0.1 * speed[i] * sin(now[i - 1] - now[i]);
    next[9] += 0.1;
    wave->level[0] = now;
    wave->level[1] = next;
    wave->level[2] = old;
}

void f(int n, const double *x, double *y)
{
    Wave wave;
    wave.n = n;
    for (int k = 0; k < 3; k++) wave.level[k] = calloc(n, sizeof(double));
    for (int t = 0; t < 31; t++) step(&wave, x);
    for (int i = 0; i < n; i++) y[i] = wave.level[1][i];
    for (int k = 0; k < 3; k++) free(wave.level[k]);
}
