/* Calls a derivative as the macros say, from CALLERS threads, and prints its results.
 * Usage: drive N M STEPS */
#include <stdio.h>
#include <stdlib.h>

#ifndef CALLERS
#define CALLERS 1
#endif

void DERIVATIVE(PARAMETERS);

int main(int count, char **words)
{
    if (count != 4) return 2;
    const int n = atoi(words[1]), m = atoi(words[2]), steps = atoi(words[3]), length = n * (m + 1);
#pragma omp parallel for ordered num_threads(CALLERS) if (CALLERS > 1)
    for (int caller = 0; caller < CALLERS; caller++) {
        double *x = malloc(4 * length * sizeof *x), *dx = x + length, *y = dx + length, *dy = y + length;
        int *start = malloc((n + 1) * sizeof *start);
        for (int k = 0; k < 4 * length; k++) x[k] = 0.2 + 0.1 * (k % 7);
        for (int i = 0; i <= n; i++) start[i] = 3 + i * i / 2;
        DERIVATIVE(ARGUMENTS);
#pragma omp ordered
        for (int k = 0; k < length; k++) printf("%a %a\n", dx[k], dy[k]);
        free(x);
        free(start);
    }
    return 0;
}
