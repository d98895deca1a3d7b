/* Random numbers are drawn once, in a callee that also prints; the loop ends early. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int calls;

static void kick(int n, double *u)
{
    const double noise = rand() / (double)RAND_MAX;
    if (++calls == 4) puts("once");
    for (int i = 0; i < n; i++) u[i] += 0.1 * noise * cos(u[i]);
}

void f(int n, const double *x, double *y)
{
    double u[n];
    srand(1);
    calls = 0;
    for (int i = 0; i < n; i++) u[i] = x[i];
    for (int t = 100; t > 0; t -= 3) {
        kick(n, u);
        if (rand() % 4 == 0) u[t % n] *= u[0];
        if (calls == 25) break;
    }
    for (int i = 0; i < n; i++) y[i] = u[i];
}
