#include "heat.h"

#include <iostream>
#include <utility>

namespace heat {
static double loss = 0.01;

Solver::Solver(const Grid& grid) : grid_(grid), u_(grid.n), next_(grid.n) {}

double Solver::flux(int i) const {
    return conductivity * (1 + u_[i] * u_[i]) * (u_[i + 1] - u_[i]) / grid_.dx;
}

void Solver::step(double dt) {
    next_ = u_;
#pragma omp parallel for
    for (int i = 1; i < grid_.n - 1; ++i) next_[i] += dt * (flux(i) - flux(i - 1)) - loss * u_[i];
    std::swap(u_, next_);
    if (++steps_ > 1000) std::cerr << "many steps\n";
}

double Solver::energy() const {
    double sum = 0;
    for (const double t : u_) sum += t * t;
    return sum;
}

std::vector<double> squares(const std::vector<double>& x) {
    std::vector<double> y;
    for (const double item : x) y.push_back(item * item);
    return y;
}

namespace {
template <class T> T total(int n, const T* x) {
    T sum = 0;
    for (int k = 0; k < n; ++k) sum += x[k] * x[k];
    return sum;
}
} // namespace
} // namespace heat
