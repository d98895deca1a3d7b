// --head swapped_region.c:11-14 --wrt u --of u --run ''
#include <stdlib.h>
static void swap(double **a, double **b) { double *t = *a; *a = *b; *b = t; }
int main(void)
{
    int n = 8;
    double *u = malloc(n * sizeof(double));
    double *next = calloc(n, sizeof(double));
    for (int i = 0; i < n; i++)
        u[i] = 1 + 0.1 * i;
    for (int step = 0; step < 3; step++) {
        for (int i = 0; i < n; i++) next[i] = u[i] * u[(i + 1) % n];
        swap(&u, &next);
    }
    return u[0] < 0;
}
