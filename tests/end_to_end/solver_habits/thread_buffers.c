// --head f --wrt x --of y --run ''
#include <omp.h>
#include <stdlib.h>
static int *order; /* made only if the program starts with threads */
void f(const double x[4], double y[4])
{
    const int threads = omp_get_max_threads();
    for (int i = 0; i < 4; i++) y[threads > 1 ? order[i] : i] = x[i] * x[i];
}
int main(void)
{
    double x[4] = {1, 2, 3, 4}, y[4] = {0};
    if (omp_get_max_threads() > 1) {
        order = malloc(4 * sizeof *order);
        for (int i = 0; i < 4; i++) order[i] = i;
    }
    f(x, y);
}
