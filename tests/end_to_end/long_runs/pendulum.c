/* The state is two scalars. */
#include <math.h>

void f(int n, const double *x, double *y)
{
    double angle = x[0], speed = x[1];
    for (int t = 0; t < 20 * n; t++) {
        speed -= 0.01 * x[2] * sin(angle);
        angle += 0.01 * speed;
        y[t / 20] = angle;
    }
}
