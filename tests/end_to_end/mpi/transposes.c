/* For each head h(n, x, y) that is named, on all ranks together: h_d agrees with central differences of h,
 * and h_b with h_d. Prints a line for each, with a hash of the gradient. A Fortran name ends in `_`. */
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 48 };
typedef double Field[SIZE];

static void run(const char* head, const char* suffix, double* a, double* b, double* c, double* d) {
    const int length = (int)strlen(head), is_fortran = head[length - 1] == '_';
    char name[80];
    snprintf(name, sizeof name, "%.*s%s%s", length - is_fortran, head, suffix, is_fortran ? "_" : "");
    void* routine = dlsym(RTLD_DEFAULT, name);
    int n = SIZE;
    if (!routine) MPI_Abort(MPI_COMM_WORLD, 2);
    if (is_fortran)
        ((void (*)(int*, double*, double*, double*, double*))routine)(&n, a, b, c, d);
    else
        ((void (*)(int, double*, double*, double*, double*))routine)(n, a, b, c, d);
}

static double product(const double* a, const double* b) {
    double sum = 0;
    for (int i = 0; i < SIZE; i++) sum += a[i] * b[i];
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static int examine(const char* head, int rank) {
    const double step = 1e-6;
    Field x, direction, seed, moved, above = {0}, below = {0}, y = {0}, tangent = {0}, gradient = {0}, error;
    srand48(rank + 1);
    for (int i = 0; i < SIZE; i++) x[i] = 0.5 + drand48(), direction[i] = drand48() - 0.5, seed[i] = drand48();
    for (int i = 0; i < SIZE; i++) moved[i] = x[i] + step * direction[i];
    run(head, "", moved, above, NULL, NULL);
    for (int i = 0; i < SIZE; i++) moved[i] = x[i] - step * direction[i];
    run(head, "", moved, below, NULL, NULL);
    run(head, "_d", x, direction, y, tangent);
    for (int i = 0; i < SIZE; i++) error[i] = tangent[i] - (above[i] - below[i]) / (2 * step);
    const double size = sqrt(product(tangent, tangent)), forwards = product(seed, tangent);
    const double scale = size * sqrt(product(seed, seed)), differences = sqrt(product(error, error)) / size;

    memset(y, 0, sizeof y);
    run(head, "_b", x, gradient, y, seed);
    const double transposes = fabs(product(gradient, direction) - forwards) / scale;
    const int passes = differences < 1e-6 && transposes < 1e-10;
    const double hash = product(gradient, x);
    if (rank == 0) printf("%s %s %a (%.1e, %.1e)\n", passes ? "ok" : "WRONG", head, hash, differences, transposes);
    fflush(stdout);
    return passes;
}

int main(int count, char** words) {
    int rank, passes = 1;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int k = 1; k < count; k++) passes &= examine(words[k], rank);
    MPI_Finalize();
    return !passes;
}
