#include <math.h>

void square_(const int *n, double *u);

void relax_(int *n, double *u, double *rate)
{
    for (int i = 1; i < *n; i++)
        u[i] = sin(u[i] + *rate * u[i - 1]);
    square_(n, u);
}

double Energy(int n, const double *u, double scale)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += exp(scale * u[i]);
    return sum;
}
