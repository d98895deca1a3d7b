// Heads that are methods, templates and overloads.
#include <vector>

namespace flow {

template <class T> void scale(int n, const T* x, T* y) {
    for (int i = 0; i < n; i++) y[i] = x[i] * x[i];
}

void mix(const double* x, double* y) { *y = 2 * *x; }
void mix(const double* x, double* y, int times) { *y = times * *x; }

struct Solver {
    double rate;
    std::vector<double> u;
    void step(double* y);
};

void Solver::step(double* y) { *y = rate * u[0] * u[1]; }

} // namespace flow
