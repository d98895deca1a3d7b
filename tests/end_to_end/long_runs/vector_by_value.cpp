// Each step returns a new vector.
#include <cmath>
#include <vector>
static std::vector<double> step(const std::vector<double>& u) {
    std::vector<double> v(u.size());
    for (std::size_t i = 1; i + 1 < u.size(); ++i)
        v[i] = u[i] + 0.1 * std::tanh(u[i - 1] - 2 * u[i] + u[i + 1]);
    return v;
}
extern "C" void f(int n, const double* x, double* y) {
    std::vector<double> u(x, x + n);
    for (int t = 0; t < 30; ++t) u = step(u);
    for (int i = 0; i < n; ++i) y[i] = u[i];
}
