#include "heat.h"

#include <algorithm>

static double gain = 1.5;

double run(int n, const double* x) {
    const heat::Grid grid{n, 0.5};
    heat::Solver solver(grid);
    std::copy_n(x, n, solver.temperature().begin());
    for (int k = 0; k < 3; ++k) solver.step(0.01);
    return gain * solver.energy();
}

int main() {
    const double x[] = {0.3, 0.9, 0.1, 0.5, 0.7, 0.2};
    return run(6, x) > 0 && heat::squares({1, 2, 3}).size() == 3 ? 0 : 1;
}
