// Watches a pseudo-transient iteration: when it is done, when it has failed, and how much to damp it.
#pragma once

#include "common/progress.h"
#include "flow/solvers/grid.h"

#include <string>

namespace flow {

struct SolverSettings {
    std::string method = "accelerated";
    double tolerance = 1e-6;
    double cfl = 0.975;
    int max_iterations = 0; ///< 0 for a limit that suits the grid.
    bool is_quiet = false;

    bool is_plain() const { return method == "plain"; }
};

struct History {
    std::vector<double> iterations, residuals;
    double seconds = 0;

    double count() const { return iterations.back(); }
};

class Convergence {
public:
    /// Residuals are measured in units of `scale`.
    Convergence(const std::string& name, const Grid& grid, const SolverSettings& settings, double scale);

    /// Takes the iterate, its residual and the plain method's steps. Returns how many iterations to do before
    /// the next call, and 0 once converged. Throws if the solve diverges, stalls or runs out of iterations.
    /// All ranks decide alike.
    int review(const Field& u, const Field& r, const Field& step);

    /// The share of its momentum that the iterate loses in an iteration: 1 for the plain method.
    double damping() const { return damping_; }
    /// What to multiply the plain method's steps by.
    double step_scale() const { return settings_.cfl * (2 - damping_); }
    const History& history() const { return history_; }

private:
    void require_hope(double residual) const;
    void show_progress(double residual);

    std::string name_;
    const Grid& grid_;
    const SolverSettings& settings_;
    double scale_;
    int interval_;
    double limit_;
    double damping_;
    double done_ = 0;
    double best_ = 0, best_at_ = 0;
    Field u_before_, r_before_, rows_;
    History history_;
    apps::Progress progress_;
    apps::Stopwatch watch_;
};

} // namespace flow
