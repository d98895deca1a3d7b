static double scaled(a, k) double a; int k; { return k * a * a; }
f(n, x, y) int n; double *x, *y;
{
    int i;
    if (n < 0) exit(1);
    for (i = 0; i < n; i++) y[i] = scaled(x[i], i);
    return 0;
}
