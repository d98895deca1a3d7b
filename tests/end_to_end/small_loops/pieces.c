/* Loops over small pieces, as in a model that is fitted to many samples. */
#include <math.h>
#include <stdlib.h>

static void centre(int d, const double *point, const double *mean, double *out)
{
    for (int i = 0; i < d; i++) out[i] = point[i] - mean[i];
}

static double coupled(int d, const double *v, double *spare)
{
    double total = 0;
    for (int i = 0; i < d; i++) spare[i] = sin(v[i]);
    for (int i = 0; i < d; i++)
        for (int j = i + 1; j < d; j++) spare[j] += v[j] * v[i];
    for (int i = 0; i < d; i++) total += spare[i] * spare[i];
    return total;
}

void samples(int n, int d, const double x[n * d], double y[n])
{
    double *shifted = malloc(d * sizeof(double)), *spare = malloc(d * sizeof(double));
    for (int k = 0; k < n; k++) {
        centre(d, &x[k * d], x, shifted);
        y[k] = coupled(d, shifted, spare);
    }
    free(shifted);
    free(spare);
}

/* The last element of `carried` passes from one sample to the next. */
void remembers(int n, int d, const double x[n * d], double y[n])
{
    double *carried = calloc(d, sizeof(double)), *spare = malloc(d * sizeof(double));
    for (int k = 0; k < n; k++) {
        centre(d - 1, &x[k * d], x, carried);
        y[k] = coupled(d, carried, spare);
        carried[d - 1] = y[k] / 64;
    }
    free(carried);
    free(spare);
}

/* No analysis bounds the part of `state` that is used. */
void layers(int n, int d, const double x[n * d], double *state, double y[n])
{
    const double *below = x;
    for (int k = 0; k < n * d; k += d) {
        for (int i = 0; i < d; i++) state[k + i] = tanh(below[i] * x[k + i]);
        below = &state[k];
        y[k / d] = below[0];
    }
}

void point(const double x[6], double y[1])
{
    double shifted[3], spare[3];
    centre(3, x, x + 3, shifted);
    y[0] = coupled(3, shifted, spare);
}

static double squared(int d, const double *v)
{
    double total = 0;
    for (int i = 0; i < d; i++) total += v[i] * v[i];
    return total;
}

void distances(int n, int d, const double x[n * d], double *offset, double y[n])
{
    for (int k = 0; k < n; k++)
        for (int other = 0; other < k; other++) {
            centre(d - 1, &x[k * d], &x[other * d], offset);
            y[k] += squared(d, offset);
            offset[d - 1] = y[k] / 64;
        }
}

void layered(int n, int d, const double x[n * d], const double density[n], double y[n * d])
{
    for (int k = 0; k < n; k++)
        for (int i = 0; i < d; i++) y[k * d + i] = x[k * d + i] / density[k];
}

void settles(int n, const double x[n], double y[n])
{
    for (int step = 0; step < 3; step++)
        for (int i = 1; i < n; i++) y[i] = x[i] * tanh(y[i - 1]);
}
