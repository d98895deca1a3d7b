/* A model that is opaque outside its file, and a table of static functions. */
#include <stddef.h>
typedef struct model model;
typedef struct {
    const char* name;
    double (*pressure)(const model*, double);
} law;
extern const law* const laws[2];
model* new_model(int n, double gamma);
void delete_model(model* m);
double* model_field(model* m);
double model_gamma(const model* m);
