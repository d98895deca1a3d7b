// State in the vectors of a class.
#include <algorithm>
#include <cmath>
#include <vector>

class Solver {
public:
    explicit Solver(int n) : u_(n), next_(n) {}

    void by_swapping(const double* x) {
        //$AD FP-LOOP u_
        while (step(x) > 1e-14) u_.swap(next_);
    }

    void by_copying(const double* x) {
        double change = 1;
        //$AD FP-LOOP u_
        while (change > 1e-14) {
            const std::vector<double> old = u_;
            change = step(x);
            u_ = next_;
            for (std::size_t i = 0; i < old.size(); ++i) u_[i] = 0.9 * u_[i] + 0.1 * old[i];
        }
    }

    double at(int i) const { return u_[i]; }

private:
    double step(const double* x) {
        double change = 0;
        for (std::size_t i = 0; i < u_.size(); ++i) {
            next_[i] = 0.5 * std::cos(u_[(i + 1) % u_.size()]) + x[i];
            change = std::max(change, std::abs(next_[i] - u_[i]));
        }
        return change;
    }

    std::vector<double> u_, next_;
};

extern "C" void f(int n, const double* x, double* y) {
    Solver solver(n);
    solver.by_swapping(x);
    for (int i = 0; i < n; ++i) y[i] = solver.at(i);
    solver.by_copying(x);
    for (int i = 0; i < n; ++i) y[i] *= solver.at(i);
}
