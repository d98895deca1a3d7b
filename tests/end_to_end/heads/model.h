/* The types of model.c. */
typedef struct {
    double *c11, *c12;
} coefficients;

typedef struct {
    int n;
    double scale;
    double* rho;
    coefficients c;
} model;
