// A range over an array that is a member.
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
    for (auto& k : c) k.scale(x[0]);
    for (int i = 0; i < n; i++) y[i] = c[i / 3].u[i % 3];
}
