// --head model_step --wrt m.h,m.bed --of m.h --run '' --at 2
#include <stdlib.h>
#include <string.h>
#include <math.h>
typedef struct { int nx, ny; double **h, **hn, **bed, **fx, *work; double dt; } model;
static double **alloc2(int ny, int nx) {
    double **a = malloc(ny * sizeof *a); a[0] = calloc((size_t)nx * ny, sizeof **a);
    for (int j = 1; j < ny; j++) a[j] = a[0] + j * nx;
    return a;
}
static void fluxes(const model *m) {
#pragma omp parallel for collapse(2)
    for (int j = 0; j < m->ny; j++) for (int i = 0; i < m->nx - 1; i++) {
        double s = m->h[j][i + 1] + m->bed[j][i + 1] - m->h[j][i] - m->bed[j][i];
        m->fx[j][i] = -pow(m->h[j][s < 0 ? i : i + 1], 5. / 3) * s;
    }
}
void model_step(model *m) {
    fluxes(m);
    double top = 0;
#pragma omp parallel for reduction(max : top)
    for (int j = 0; j < m->ny; j++) for (int i = 0; i < m->nx; i++) top = fmax(top, m->h[j][i]);
    m->dt = 0.1 / sqrt(top);
    memcpy(m->hn[0], m->h[0], sizeof(double) * m->nx * m->ny);
    for (int j = 0; j < m->ny; j++) for (int i = 1; i < m->nx - 1; i++) m->hn[j][i] -= m->dt * (m->fx[j][i] - m->fx[j][i - 1]);
    double **t = m->h; m->h = m->hn; m->hn = t;
}
int main(void) {
    model m = {7, 4, alloc2(4, 7), alloc2(4, 7), alloc2(4, 7), alloc2(4, 7)};
    for (int k = 0; k < 28; k++) m.h[0][k] = 1.5 + sin(k), m.bed[0][k] = cos(3 * k);
    for (int k = 0; k < 3; k++) model_step(&m);
}
