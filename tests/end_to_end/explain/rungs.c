/* One loop for each rung of the ladder. */
#include <math.h>
#include <stdio.h>

void ladder(int n, const int *cell, const double *x, double *y, double *z)
{
    for (int i = 0; i < n; i++) /* parallel */
        y[i] = x[i] * x[i];
    printf("%d\n", n);
    for (int i = 1; i < n - 1; i++) /* gather */
        y[n + i] = x[i - 1] + 2 * x[i + 1];
    printf("%d\n", n);
    for (int i = 1; i < n - 1; i++) { /* partials, then gather */
        const double flux = exp(x[i - 1] * x[i + 1]) * pow(x[i], 1.5);
        y[2 * n + i] = sin(flux);
    }
    printf("%d\n", n);
    for (int i = 0; i < n; i++) /* coloured blocks, by inspection */
        y[3 * n + i] = 3 * x[cell[i]];
    printf("%d\n", n);
    for (int j = 0; j < n; j++) /* gather, with another loop outermost */
        for (int i = 0; i < n; i++)
            z[j * n + i] = j * x[i];
    printf("%d\n", n);
    for (int i = 1; i < n; i++) /* serial */
        y[4 * n + i] = y[4 * n + i - 1] + x[i];
}
