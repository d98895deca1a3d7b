// Finds the consistency field whose flow best fits observed velocities.
#pragma once

#include "flow/solvers/adjoint.h"
#include "flow/solvers/observations.h"

namespace flow {

struct InversionSettings {
    int controls = 17;
    double smoothing = 1e-5;
    double bound = 10;
    int evaluations = 40;
};

/// The unknowns are log k on a lattice that is coarser than the grid. They, their gradient and the optimiser
/// are the first rank's; all ranks take part in each evaluation.
class Inversion {
public:
    Inversion(Channel& channel, const Observations& observations, const InversionSettings& settings,
              const SolverSettings& solver);

    /// Misfit plus smoothing times roughness, for `log_k`; its gradient goes to `gradient`.
    double cost(const double* log_k, double* gradient);
    /// Runs bounded L-BFGS from the channel's uniform consistency, and leaves the channel at the best field.
    void run();

    int unknowns() const { return mi_ * mj_; }
    const std::vector<double>& modelled() const { return misfit_.modelled; }

    /// For each evaluation: the sum of the squared errors over that of the squared observations.
    std::vector<double> misfits;
    double final_misfit = 0;
    std::string ending;
    int unknowns_at_bounds = 0;
    double bytes = 0, seconds = 0; ///< Of all the solves.

private:
    void lead(std::vector<double>& log_k, double low, double high);
    void follow();
    double solve_flow(const double* log_k);
    void count(const History& history, double bytes_per_iteration);

    Channel& channel_;
    InversionSettings settings_;
    SolverSettings solver_;
    bool is_quiet_;
    Adjoint adjoint_;
    Misfit misfit_;
    double misfit_scale_;
    int mi_, mj_;
    std::vector<double> at_i_, at_j_;
};

} // namespace flow
