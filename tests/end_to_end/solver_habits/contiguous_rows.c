// --head shot --wrt vel --of trace --run ''
#include <stdlib.h>
#include <string.h>
static double **p0, **p1, **lap;
static int nx = 6, nz = 5;
static double **alloc2(void) {
    double **a = malloc(nx * sizeof *a); a[0] = calloc(nx * nz, sizeof **a);
    for (int j = 1; j < nx; j++) a[j] = a[0] + j * nz;
    return a;
}
static void step(double **old, double **now, double **v) {
    memset(lap[0], 0, nx * nz * sizeof(double));
    for (int i = 1; i < nx - 1; i++) for (int k = 1; k < nz - 1; k++) lap[i][k] += now[i + 1][k] + now[i - 1][k] + now[i][k + 1] + now[i][k - 1] - 4 * now[i][k];
    for (int i = 0; i < nx; i++) for (int k = 0; k < nz; k++) old[i][k] = 2 * now[i][k] - old[i][k] + v[i][k] * lap[i][k];
}
void shot(double **vel, double trace[2][5]) {
    for (int s = 0; s < 2; s++) {
        memset(p0[0], 0, nx * nz * sizeof(double)); memset(p1[0], 0, nx * nz * sizeof(double));
        for (int it = 0; it < 5; it++) {
            p1[2 + s][2] += 1;
            step(p0, p1, vel);
            double **t = p0; p0 = p1; p1 = t;
            trace[s][it] = p1[3][1];
        }
    }
}
int main(void) {
    double **v = alloc2(), trace[2][5] = {0};
    p0 = alloc2(); p1 = alloc2(); lap = alloc2();
    for (int k = 0; k < 30; k++) v[0][k] = 0.1 + 0.01 * k;
    shot(v, trace);
}
