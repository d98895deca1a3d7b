// Steady power-law flow along a channel of rectangular section. The grid covers one half of it: the centre
// line is on the left, the wall on the right, the bed below and the free surface on top.
#pragma once

#include "flow/solvers/convergence.h"

namespace flow {

struct ChannelSettings {
    int points = 64;
    double width = 1, depth = 1;
    double slope = 15; ///< In degrees.
    double exponent = 1.0 / 3;
    double consistency = 1;
    double weight = 1;
    double eta_reg = 1e4;
    bool is_slab = false;
    std::string spacing = "fitted";
};

class Channel {
public:
    explicit Channel(const ChannelSettings& settings);

    /// Iterates from the present velocity, and leaves `eta` and `step` as they are at the solution.
    History solve(const SolverSettings& solver);
    /// What an iteration must read and write.
    double bytes_per_iteration(const SolverSettings& solver) const;
    double total_discharge() const;

    const ChannelSettings settings;
    const Grid grid;
    const Fluid fluid;
    Field k, velocity, eta;
    Field step; ///< The longest stable step of the plain method at each point.

private:
    void find_steps();

    Field tau_xy_, tau_xz_;
};

} // namespace flow
