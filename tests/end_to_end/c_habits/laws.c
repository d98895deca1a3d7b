#include "laws.h"
#include <math.h>
#include <stdlib.h>
struct model { double gamma; void *field; };
static int evaluations;
static double ideal(const model *m, double rho) { evaluations++; return pow(rho * rho + 1, m->gamma); }
static double stiff(const model *m, double rho) { return m->gamma * (rho - 1); }
static const law ideal_law = {"ideal", ideal}, stiff_law = {"stiff", stiff};
const law *const laws[2] = {&ideal_law, &stiff_law};
model *new_model(int n, double gamma)
{
    model *m = malloc(sizeof *m);
    m->gamma = gamma;
    m->field = calloc(n, sizeof(double));
    return m;
}
void delete_model(model *m) { free(m->field); free(m); }
double *model_field(model *m) { return m->field; }
double model_gamma(const model *m) { return m->gamma; }
