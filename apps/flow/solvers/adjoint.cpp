#include "flow/solvers/adjoint.h"

#include "common/ranks.h"
#include "flow/solvers/device.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace flow {
namespace {

Field scaled(Field field, double factor) {
    for (double& value : field.values()) value *= factor;
    return field;
}

/// One of the two must be zero in its halo, as a gradient is.
double dot(const Field& a, const Field& b) {
    return apps::sum_over_ranks(
        std::inner_product(a.values().begin(), a.values().end(), b.values().begin(), 0.0));
}

} // namespace

void Adjoint::add_product(Field& seed, Field& sum) {
    kernels().residual_b(channel_.grid.block, channel_.fluid, channel_.velocity.data(), sum.data(),
                         channel_.k.data(), unused_residual_.data(), seed.data());
}

/// The velocity is close to the slowest mode, so its best multiple saves many iterations.
void Adjoint::guess(const Field& dj_dv) {
    const Field& velocity = channel_.velocity;
    Field seed = velocity, product = channel_.grid.at_points();
    add_product(seed, product);
    const double factor = dot(velocity, dj_dv) / dot(velocity, product);
    if (std::isfinite(factor)) psi = scaled(velocity, factor);
}

History Adjoint::solve(const Field& dj_dv, const SolverSettings& solver) {
    const Grid& grid = channel_.grid;
    Field r = scaled(dj_dv, -1);
    const double source = apps::largest_over_ranks(std::max(r.largest(), dj_dv.largest()));
    if (source == 0) {
        psi.fill(0);
        return {{0}, {0}};
    }
    Convergence convergence("adjoint solve", grid, solver, source);
    if (!std::exchange(is_warm_, true)) guess(dj_dv);

    // r = (dR/dv)^T psi - dJ/dv. The matrix is negative definite, so psi must move along r and not against
    // it. As in conjugate gradients, r then follows the changes of psi.
    Field seed = psi, change = grid.at_points();
    const Residence on_device;
    add_product(seed, r);
    while (const int count = convergence.review(psi, r, channel_.step))
        for (int iteration = 0; iteration < count; ++iteration) {
            kernels().push_adjoint(grid.block, convergence.damping(), convergence.step_scale(),
                                   channel_.step.data(), r.data(), change.data(), seed.data(), psi.data());
            add_product(seed, r);
        }
    return convergence.history();
}

Gradients Adjoint::gradients() const {
    const Grid& grid = channel_.grid;
    const double* velocity = channel_.velocity.data();
    Gradients gradients{grid.at_vertices(), grid.at_vertices()};
    Field seed = scaled(psi, -1), unused = grid.at_points();
    kernels().momentum_b(grid.block, channel_.fluid, velocity, channel_.eta.data(), gradients.eta.data(),
                         unused.data(), seed.data());
    share_vertices_b(grid.block, channel_.eta.data(), gradients.eta.data());
    seed = gradients.eta;
    kernels().viscosity_b(grid.block, channel_.fluid, velocity, channel_.k.data(), gradients.k.data(),
                          unused.data(), seed.data());
    return gradients;
}

// psi, its change and its residual are read and written; the velocity, k and the steps are read.
double Adjoint::bytes_per_iteration() const { return channel_.grid.bytes(9); }

Field discharge_gradient(const Channel& channel) {
    Field gradient = channel.grid.at_points();
    double total = 0, seed = apps::is_first_rank() ? 1 : 0;
    discharge_b(channel.grid.block, channel.velocity.data(), gradient.data(), total, seed);
    return gradient;
}

} // namespace flow
