/* A sweep with its largest change, and then the smallest value, written as a test. */
#include <math.h>

void extremes(int n, const double *x, const double *k, double *y)
{
    double largest = 0, smallest = 9;
    for (int j = 1; j < n - 1; j++)
        for (int i = 0; i < n; i++) {
            y[j * n + i] = k[j * n + i] * (x[(j - 1) * n + i] + x[(j + 1) * n + i]);
            largest = fmax(largest, fabs(y[j * n + i] - x[j * n + i]));
        }
    for (int p = 3; p < n * n; p++)
        if (x[p] * k[p] < smallest) smallest = x[p] * k[p];
    y[0] = largest;
    y[1] = smallest;
}
