/* The heat that flows into each cell of an n x n plate, with temperature u and conductivity k. */
void plate(int n, const double *u, const double *k, double *r)
{
#pragma omp parallel for
    for (int j = 1; j < n - 1; j++)
        for (int i = 1; i < n - 1; i++)
            r[j*n + i] = k[j*n + i] * (u[j*n + i - 1] + u[j*n + i + 1] - 4 * u[j*n + i]
                                       + u[(j - 1)*n + i] + u[(j + 1)*n + i]);
}
