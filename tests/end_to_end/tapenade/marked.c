#include <math.h>
#define SNAPSHOTS 3

static void steps(int n, int count, double *u)
{
    double v[n];
    /* $AD BINOMIAL-CKP count+1 SNAPSHOTS 1 */
    for (int t = 0; t < count; t++) {
        for (int i = 0; i < n; i++) v[i] = sin(u[i]) + 0.5 * u[(i + 1) % n];
        for (int i = 0; i < n; i++) u[i] = v[i];
    }
}

static double bend(double a) { return sin(a) * a; }

void f(int n, const double x[n], double y[n])
{
    int order[n];
    for (int i = 0; i < n; i++) order[i] = (7 * i) % n;
    // $AD II-LOOP
    for (int i = 0; i < n; i++)
        y[order[i]] = x[i] * x[i];
    steps(n, 20, y);
    // $AD CHECKPOINT-START
    for (int i = 1; i < n; i++)
        y[i] = sin(y[i] * y[i - 1]);
    y[0] = y[0] * y[n - 1];
    // $AD CHECKPOINT-END
    for (int i = 0; i < n; i++) {
        // $AD NOCHECKPOINT
        y[i] += bend(x[i]);
    }
}
