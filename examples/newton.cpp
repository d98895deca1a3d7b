// Solves channel.f90 by Newton's method, with Ebbtide's Jacobian and Eigen's sparse LU. docs/jacobians.md has
// the commands.
#include "ebbtide_jacobian.h"

#include <Eigen/SparseLU>
#include <cstdio>
#include <vector>

extern "C" {
void channel(int n, double power, double force, const double* v, double* r);
void channel_j(int n, double power, double force, const double* v, double* r, ebbtide_jacobian* jacobian);
}

int main() {
    constexpr int n = 41, unknowns = (n - 2) * (n - 2), most_steps = 30;
    constexpr double power = 1.0 / 3, force = 5, tolerance = 1e-10;

    // The walls are at rest, so their vertices get no column, and the matrix is square.
    std::vector<std::int64_t> column_of(n * n, -1);
    std::vector<int> vertex_of;
    for (int j = 1; j < n - 1; ++j)
        for (int i = 1; i < n - 1; ++i) {
            column_of[j * n + i] = static_cast<std::int64_t>(vertex_of.size());
            vertex_of.push_back(j * n + i);
        }
    ebbtide::Jacobian jacobian;
    ebbtide_jacobian_number_columns(&jacobian, n * n, column_of.data());

    Eigen::VectorXd v = Eigen::VectorXd::Zero(n * n), r(unknowns);
    Eigen::SparseLU<Eigen::SparseMatrix<double>> lu;
    for (int step = 0; step < most_steps; ++step) {
        channel_j(n, power, force, v.data(), r.data(), &jacobian);
        const double residual = r.norm();
        std::printf("step %2d  residual %.3e\n", step, residual / (force * (n - 2)));
        if (residual < tolerance * force * (n - 2)) {
            std::printf("top speed %.6f; %ld entries, %ld colours, %ld pattern\n", v.maxCoeff(),
                        static_cast<long>(jacobian.nonzeros), static_cast<long>(jacobian.colours),
                        static_cast<long>(jacobian.patterns));
            return 0;
        }

        const Eigen::SparseMatrix<double> matrix =
            Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor, std::int64_t>>(
                jacobian.rows, jacobian.columns, jacobian.nonzeros, jacobian.row_start, jacobian.column,
                jacobian.value);
        if (step == 0) lu.analyzePattern(matrix);
        lu.factorize(matrix);
        if (lu.info() != Eigen::Success) break;
        v(vertex_of) -= lu.solve(r).eval();
    }
    std::fputs("Newton's method did not converge\n", stderr);
    return 1;
}
