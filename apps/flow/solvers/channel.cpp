#include "flow/solvers/channel.h"

#include "common/error.h"
#include "flow/solvers/device.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace flow {
namespace {

Grid make_grid(const ChannelSettings& settings) {
    // Nothing varies across a slab, so one column between two mirrors holds it all.
    const double nj = settings.points;
    const double ni = settings.is_slab ? 3 : std::max(4.0, std::round(nj * settings.width / settings.depth));
    constexpr double most_arrays = 30, most_gathered = 20;
    apps::require_memory(most_arrays * ni * nj, most_gathered * ni * nj);
    const auto length = [&](double nominal, double count) {
        return settings.spacing == "nominal" ? nominal * (count - 1.5) / count : nominal;
    };
    return {static_cast<int>(ni),
            settings.points,
            settings.is_slab ? settings.width : length(settings.width, ni),
            length(settings.depth, nj),
            {Side::Mirror, settings.is_slab ? Side::Mirror : Side::Wall, Side::Wall, Side::Mirror}};
}

} // namespace

Channel::Channel(const ChannelSettings& settings)
    : settings(settings), grid(make_grid(settings)),
      fluid{settings.exponent, settings.eta_reg,
            settings.weight * std::sin(settings.slope * std::numbers::pi / 180)},
      k(grid.at_vertices()), velocity(grid.at_points()), eta(grid.at_vertices()), step(grid.at_points()),
      tau_xy_(grid.block.ni - 1, grid.block.nj), tau_xz_(grid.block.ni, grid.block.nj - 1) {
    k.fill(settings.consistency);
    // At rest the viscosity is eta_reg. The iteration starts far closer with that of the stress at the bed.
    const double stress =
        fluid.force * std::min(settings.depth, settings.is_slab ? settings.depth : settings.width);
    const double rate = std::pow(stress / settings.consistency, 1 / settings.exponent);
    eta.fill(1 / (rate / stress + 1 / settings.eta_reg));
}

void Channel::find_steps() {
    kernels().local_steps(grid.block, grid.faces_across(), grid.faces_up(), eta.data(), step.data());
}

History Channel::solve(const SolverSettings& solver) {
    const Block& block = grid.block;
    // On a gentle slope, rest itself would be within a tolerance that is relative to the weight.
    Convergence convergence("flow solve", grid, solver, std::min(settings.weight, 10 * fluid.force));
    Field r = grid.at_points();
    const Residence on_device;
    while (true) {
        kernels().residual(block, fluid, velocity.data(), k.data(), r.data());
        find_steps();
        const int count = convergence.review(velocity, r, step);
        if (count == 0) break;
        const double damping = convergence.damping();
        // A viscosity that follows much more slowly than the damping holds the solve back.
        const double relaxation = std::min(0.5, 4 * damping);
        for (int iteration = 0; iteration < count; ++iteration) {
            kernels().relax_viscosity(block, fluid, relaxation, velocity.data(), k.data(), eta.data());
            kernels().relax_stresses(block, damping, velocity.data(), eta.data(), tau_xy_.data(),
                                     tau_xz_.data());
            kernels().push_velocity(block, fluid, convergence.step_scale() / damping, grid.faces_across(),
                                    grid.faces_up(), eta.data(), tau_xy_.data(), tau_xz_.data(),
                                    velocity.data());
        }
    }
    kernels().viscosity(block, fluid, velocity.data(), k.data(), eta.data());
    find_steps();
    return convergence.history();
}

// The velocity and the viscosity are read and written, and k is read. Only the accelerated method must keep
// the two stresses.
double Channel::bytes_per_iteration(const SolverSettings& solver) const {
    return grid.bytes(solver.is_plain() ? 5 : 9);
}

double Channel::total_discharge() const {
    double total = 0;
    discharge(grid.block, velocity.data(), total);
    return total;
}

} // namespace flow
