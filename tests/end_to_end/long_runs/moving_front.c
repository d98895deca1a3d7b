/* Each sweep starts one point further on. */
void f(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = x[i];
    for (int t = 1; t < n / 2; t++)
        for (int i = t; i < n; i++) y[i] += 0.02 * y[i] * (y[i - 1] - y[i]);
}
