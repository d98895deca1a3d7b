/* Ranks that take different paths. */
#include <math.h>
#include <mpi.h>

static int own_rank(void) {
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static int rank_count(void) {
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return ranks;
}

/* The two ends of a broadcast stand under tests of different variables. */
void two_flags(int n, const double* x, double* y) {
    const int is_master = own_rank() == 0, is_worker = own_rank() != 0;
    double sent = x[0] * x[1], gain = 1;
    if (is_master) MPI_Bcast(&sent, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (is_worker) MPI_Bcast(&gain, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int i = 0; i < n; i++) y[i] = x[i] * gain;
}

static void serve(double* y) {
    for (int t = 0; t < 40; t++)
        for (int r = 1; r < rank_count(); r++) {
            double report;
            MPI_Recv(&report, 1, MPI_DOUBLE, r, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            y[r] += 0.01 * sin(report * y[r]);
            MPI_Send(y + r, 1, MPI_DOUBLE, r, 1, MPI_COMM_WORLD);
        }
}

static void work(int n, double* y) {
    for (int t = 0; t < 40; t++) {
        double answer;
        MPI_Send(y, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(&answer, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < n; i++) y[i] += 0.01 * cos(answer * y[i]);
    }
}

/* The master and the workers have their loops in different functions. */
void farm(int n, const double* x, double* y) {
    for (int i = 0; i < n; i++) y[i] = x[i];
    if (own_rank() == 0)
        serve(y);
    else
        work(n, y);
}

static void relax(int n, double* y, MPI_Comm comm) {
    if (comm == MPI_COMM_NULL) return;
    for (int t = 0; t < 40; t++) {
        double sum = 0;
        for (int i = 0; i < n; i++) sum += y[i] * y[i];
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
        for (int i = 0; i < n; i++) y[i] += 0.01 * sin(y[i] * sum / n);
    }
}

/* Rank 0 sits the time loop out. */
void one_left_out(int n, const double* x, double* y) {
    MPI_Comm others;
    MPI_Comm_split(MPI_COMM_WORLD, own_rank() == 0 ? MPI_UNDEFINED : 0, 0, &others);
    for (int i = 0; i < n; i++) y[i] = x[i];
    relax(n, y, others);
    MPI_Allreduce(MPI_IN_PLACE, y, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (others != MPI_COMM_NULL) MPI_Comm_free(&others);
}

/* Each rank receives at an offset of its own, in an array of undeclared extent. */
void own_offset(int n, const double* x, double* y) {
    const int rank = own_rank(), ranks = rank_count();
    int counts[ranks], starts[ranks];
    for (int r = 0; r < ranks; r++) starts[r] = r * n / ranks, counts[r] = (r + 1) * n / ranks - starts[r];
    for (int i = 0; i < n; i++) y[i] = x[i] * x[i];
    MPI_Scatterv(x, counts, starts, MPI_DOUBLE, y + starts[rank], counts[rank], MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int i = 0; i < n; i++) y[i] *= y[i];
}
