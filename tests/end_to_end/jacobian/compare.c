/* Compares each Jacobian of branches.c with the tangent's columns at many points, and prints its shape. */
#include "branches_ad.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 300, POINTS = 12 };

static double drawn(void) { return 2.0 * rand() / RAND_MAX - 1; }

static double entry(const ebbtide_jacobian *matrix, int row, int column)
{
    for (int64_t k = matrix->row_start[row]; k < matrix->row_start[row + 1]; k++)
        if (matrix->column[k] == column) return matrix->value[k];
    return 0;
}

static void require(int holds, const char *name, const char *what)
{
    if (holds) return;
    printf("%s: %s\n", name, what);
    exit(1);
}

static void require_column(const char *name, const ebbtide_jacobian *matrix, int column, const double *tangent)
{
    for (int row = 0; row < matrix->rows; row++)
        require(fabs(entry(matrix, row, column) - tangent[row]) <= 1e-13 * (1 + fabs(tangent[row])), name,
                "an entry differs from the tangent's");
}

static void report(const char *name, ebbtide_jacobian *matrix)
{
    printf("%s: %ld by %ld, %ld entries, %ld colours, %ld patterns\n", name, (long)matrix->rows,
           (long)matrix->columns, (long)matrix->nonzeros, (long)matrix->colours, (long)matrix->patterns);
    ebbtide_jacobian_free(matrix);
}

typedef void Tangent(int, const double *, const double *, double *, double *);
typedef void Jacobian(int, const double *, double *, long, long, ebbtide_jacobian *);

/* The size changes once on the way. */
static void compare(const char *name, Tangent *tangent, Jacobian *jacobian, int size)
{
    ebbtide_jacobian matrix = {0};
    for (int point = 0; point < POINTS; point++) {
        const int n = point < 2 ? size - 3 : size;
        double x[MOST], y[MOST] = {0};
        for (int i = 0; i < n; i++) x[i] = drawn();
        jacobian(n, x, y, n, n, &matrix);
        for (int column = 0; column < n; column++) {
            double xd[MOST] = {0}, yd[MOST] = {0}, again[MOST] = {0};
            xd[column] = 1;
            tangent(n, x, xd, again, yd);
            require_column(name, &matrix, column, yd);
            for (int i = 0; i < n; i++) require(fabs(again[i] - y[i]) < 1e-12, name, "an output differs");
        }
    }
    report(name, &matrix);
}
#define COMPARE(name, size) compare(#name, name##_d, name##_j, size)

/* For a head that declares its extents. */
#define SIZED(name)                                                                                          \
    static void sized_##name(int n, const double *x, double *y, long n_x, long n_y, ebbtide_jacobian *matrix) \
    {                                                                                                        \
        (void)n_x, (void)n_y;                                                                                \
        name##_j(n, x, y, matrix);                                                                           \
    }
SIZED(reused_work)
SIZED(with_blas)

extern int calls;

static void keep_state(void)
{
    ebbtide_jacobian matrix = {0};
    double x[] = {2, 3}, y[] = {1, 1};
    stateful_j(2, x, y, &matrix);
    require(calls == 1 && y[1] == 6 && entry(&matrix, 1, 1) == 2, "stateful", "the first call is wrong");
    stateful_j(2, x, y, &matrix);
    require(calls == 2 && y[1] == 48 && entry(&matrix, 1, 1) == 16, "stateful", "the second call is wrong");
    report("stateful", &matrix);
}

static void use_floats(void)
{
    ebbtide_jacobian matrix = {0};
    float x[] = {2, 3, -4}, y[3];
    single_j(3, x, y, 3, 3, &matrix);
    require(entry(&matrix, 1, 0) == 3 && entry(&matrix, 1, 1) == 2 && entry(&matrix, 2, 2) == -8, "single",
            "an entry is wrong");
    require(ebbtide_jacobian_write(&matrix, "single.mtx") == 0, "single", "cannot write");
    require(ebbtide_jacobian_write(&matrix, "absent/single.mtx") != 0, "single", "writes into no folder");
    report("single", &matrix);
}

struct mesh {
    int edges;
    const int *ends;
    const double *speed;
};

/* A ring with chords, of which one is moved in place half way. */
static void use_mesh(void)
{
    enum { NODES = 40, EDGES = 60 };
    int ends[2 * EDGES];
    double speed[EDGES], u[NODES];
    for (int e = 0; e < EDGES; e++) {
        ends[2 * e] = e % NODES;
        ends[2 * e + 1] = (e + (e < NODES ? 1 : 7)) % NODES;
    }
    const struct mesh mesh = {EDGES, ends, speed};
    ebbtide_jacobian matrix = {0};
    for (int point = 0; point < POINTS; point++) {
        if (point == POINTS / 2) ends[2 * EDGES - 1] = 33;
        for (int e = 0; e < EDGES; e++) speed[e] = drawn();
        for (int i = 0; i < NODES; i++) u[i] = drawn();
        double r[NODES] = {0};
        require(on_mesh_j(&mesh, 0.5, u, r, NODES, NODES, &matrix) == 0.5 * u[0], "on_mesh", "wrong result");
        for (int column = 0; column <= NODES; column++) {
            double seed[NODES + 1] = {0}, tangent[NODES + 1] = {0};
            seed[column] = 1;
            on_mesh_d(&mesh, 0.5, seed[NODES], u, seed, r, tangent, &tangent[NODES]);
            require_column("on_mesh", &matrix, column, tangent);
        }
    }
    report("on_mesh", &matrix);
}

int main(void)
{
    COMPARE(upwind, 20);
    COMPARE(chosen_index, 20);
    COMPARE(chosen_pointer, 20);
    COMPARE(chosen_record, 20);
    COMPARE(edge_records, 20);
    COMPARE(limiter, 20);
    compare("reused_work", reused_work_d, sized_reused_work, 20);
    COMPARE(early_exit, 20);
    COMPARE(counting_while, 20);
    COMPARE(settling, 20);
    COMPARE(mixed_test, 20);
    COMPARE(passive_table, 20);
    COMPARE(departure, 20);
    COMPARE(long_sum, MOST);
    compare("with_blas", with_blas_d, sized_with_blas, 20);
    keep_state();
    use_floats();
    use_mesh();
    return 0;
}
