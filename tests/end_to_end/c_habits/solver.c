#include "laws.h"
void f(int n, const double *x, double *y)
{
    model *m = new_model(n, x[0]);
    double *rho = model_field(m);
    for (int i = 0; i < n; i++) rho[i] = x[i] * model_gamma(m);
    for (int i = 0; i < n; i++) y[i] = laws[i % 2]->pressure(m, rho[i]);
    delete_model(m);
}
