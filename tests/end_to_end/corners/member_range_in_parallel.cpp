// A range over a member array, within a parallel loop.
#include <vector>
struct Cell {
    double u[3];
    void scale(double s) {
        for (double& a : u) a *= s;
    }
};
extern "C" void f(int n, const double* x, double* y) {
    std::vector<Cell> c(n / 3);
    for (int i = 0; i < n; i++) c[i / 3].u[i % 3] = x[i];
#pragma omp parallel for
    for (int i = 0; i < n / 3; i++) c[i].scale(x[0]);
    for (int i = 0; i < n; i++) y[i] = c[i / 3].u[i % 3];
}
