/* One explicit step of heat conduction on an n x n grid. */
void heat(int n, const double *x, const double *k, double *y)
{
#pragma omp parallel for
    for (int j = 1; j < n - 1; j++)
        for (int i = 1; i < n - 1; i++) {
            const int p = j * n + i;
            y[p] = x[p] + 0.05 * ((k[p] + k[p + 1]) * (x[p + 1] - x[p]) + (k[p] + k[p - 1]) * (x[p - 1] - x[p]) +
                                  (k[p] + k[p + n]) * (x[p + n] - x[p]) + (k[p] + k[p - n]) * (x[p - n] - x[p]));
        }
}
