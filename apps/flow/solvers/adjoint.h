// Gradients of a function J of the velocity, by one linear solve at the solution of R(v, k) = 0:
// (dR/dv)^T psi = dJ/dv, and then dJ/dk = -psi^T dR/dk.
#pragma once

#include "flow/solvers/channel.h"

namespace flow {

/// At the vertices that the block owns, and zero at the others.
struct Gradients {
    Field k;
    Field eta; ///< For a change that is added to the power law's viscosity, which still follows the flow.
};

class Adjoint {
public:
    explicit Adjoint(Channel& channel)
        : psi(channel.grid.at_points()), channel_(channel), unused_residual_(psi) {}

    /// Iterates from the last solution, if there is one. The channel must be solved.
    History solve(const Field& dj_dv, const SolverSettings& solver);
    Gradients gradients() const;
    double bytes_per_iteration() const;

    Field psi;

private:
    /// Adds (dR/dv)^T seed to `sum`, and uses up the seed.
    void add_product(Field& seed, Field& sum);
    void guess(const Field& dj_dv);

    Channel& channel_;
    Field unused_residual_;
    bool is_warm_ = false;
};

/// dJ/dv where J is the discharge.
Field discharge_gradient(const Channel& channel);

} // namespace flow
