#include "flow/solvers/inversion.h"

#include "common/error.h"
#include "common/ranks.h"

#include <algorithm>
#include <cmath>
#include <exception>
#include <fmt/core.h>
#include <functional>
#include <limits>
#include <nlopt.h>
#include <numeric>

namespace flow {
namespace {

/// The subscripts of a block's vertices in a lattice of `count` points that spans the line.
std::vector<double> lattice_subscripts(const Line& line, int first, int vertices, int count) {
    std::vector<double> subscripts;
    subscripts.reserve(vertices);
    for (const double place : std::span(line.vertices).subspan(first, vertices))
        subscripts.push_back(1 + (count - 1) * place / line.length);
    return subscripts;
}

/// The first rank's wish, on every rank.
bool is_evaluation_wanted(bool wish) { return apps::largest_over_ranks(wish ? 1 : 0) > 0; }

using Objective = std::function<double(const double* x, double* gradient)>;

/// Leaves the best point in `x`, and says why it stopped.
std::string minimise(const Objective& objective, std::vector<double>& x, double low, double high,
                     int evaluations) {
    const std::unique_ptr<nlopt_opt_s, void (*)(nlopt_opt)> optimiser(nlopt_create(NLOPT_LD_LBFGS, x.size()),
                                                                      nlopt_destroy);
    if (!optimiser) throw std::bad_alloc();
    struct Search {
        const Objective& objective;
        nlopt_opt optimiser;
        int left;
        std::vector<double> best;
        double least = HUGE_VAL;
        std::exception_ptr error;
    } search{objective, optimiser.get(), evaluations, x};
    // No exception may pass through NLopt, and it heeds a stop only between its line searches.
    const nlopt_func evaluate = [](unsigned count, const double* point, double* gradient, void* data) {
        Search& search = *static_cast<Search*>(data);
        double value = HUGE_VAL;
        try {
            if (search.left > 0 && !search.error) {
                --search.left;
                value = search.objective(point, gradient);
            }
        } catch (...) {
            search.error = std::current_exception();
        }
        if (value < search.least) {
            search.least = value;
            search.best.assign(point, point + count);
        }
        if (search.left == 0 || search.error) nlopt_force_stop(search.optimiser);
        return value;
    };
    nlopt_set_min_objective(optimiser.get(), evaluate, &search);
    nlopt_set_lower_bounds1(optimiser.get(), low);
    nlopt_set_upper_bounds1(optimiser.get(), high);
    nlopt_set_vector_storage(optimiser.get(), 30);
    nlopt_set_ftol_rel(optimiser.get(), 1e-5);
    double least = 0;
    const nlopt_result result = nlopt_optimize(optimiser.get(), x.data(), &least);
    if (search.error) std::rethrow_exception(search.error);
    x = search.best;
    if (search.left == 0) return "the limit";
    if (result > 0) return "converged";
    if (result == NLOPT_FAILURE || result == NLOPT_ROUNDOFF_LIMITED) return "no lower cost was found";
    throw apps::Error(std::string("the optimiser failed: ") + nlopt_result_to_string(result));
}

} // namespace

Inversion::Inversion(Channel& channel, const Observations& observations, const InversionSettings& settings,
                     const SolverSettings& solver)
    : channel_(channel), settings_(settings), solver_(solver), is_quiet_(solver.is_quiet), adjoint_(channel),
      misfit_(channel.grid, observations),
      misfit_scale_(1 / apps::sum_over_ranks(std::inner_product(observations.velocity.begin(),
                                                                observations.velocity.end(),
                                                                observations.velocity.begin(), 0.0))),
      mi_(std::min(settings.controls, channel.grid.across.count() - 1)),
      mj_(std::min(settings.controls, channel.grid.up.count() - 1)),
      at_i_(lattice_subscripts(channel.grid.across, channel.grid.i0, channel.k.ni(), mi_)),
      at_j_(lattice_subscripts(channel.grid.up, channel.grid.j0, channel.k.nj(), mj_)) {
    solver_.is_quiet = true;
    if (!std::isnormal(misfit_scale_))
        throw apps::Error("the observed velocities are too small or too large to square");
}

void Inversion::count(const History& history, double bytes_per_iteration) {
    bytes += history.count() * bytes_per_iteration;
    seconds += history.seconds;
}

/// Returns the misfit.
double Inversion::solve_flow(const double* log_k) {
    consistency(channel_.grid.block, mi_, mj_, at_i_.data(), at_j_.data(), log_k, channel_.k.data());
    count(channel_.solve(solver_), channel_.bytes_per_iteration(solver_));
    return misfit_scale_ * misfit_.value(channel_.velocity);
}

double Inversion::cost(const double* log_k, double* gradient) {
    misfits.push_back(solve_flow(log_k));
    double rough = 0;
    roughness(mi_, mj_, log_k, rough);
    const double total = misfits.back() + settings_.smoothing * rough;

    count(adjoint_.solve(misfit_.gradient(channel_.velocity, misfit_scale_), solver_),
          adjoint_.bytes_per_iteration());
    Field seed = adjoint_.gradients().k, unused = channel_.grid.at_vertices();
    std::fill_n(gradient, unknowns(), 0);
    consistency_b(channel_.grid.block, mi_, mj_, at_i_.data(), at_j_.data(), log_k, gradient, unused.data(),
                  seed.data());
    double weight = settings_.smoothing;
    roughness_b(mi_, mj_, log_k, gradient, rough, weight);
    return total;
}

void Inversion::lead(std::vector<double>& log_k, double low, double high) {
    apps::Progress progress("inversion", is_quiet_);
    // NLopt's first step is the gradient itself, so the cost gets a unit in which that is a modest change of
    // log k.
    constexpr double first_step = 0.05;
    double unit = std::numeric_limits<double>::min();
    const Objective objective = [&](const double* point, double* gradient) {
        is_evaluation_wanted(true);
        const double value = cost(point, gradient);
        if (misfits.size() == 1)
            for (int k = 0; k < unknowns(); ++k) unit = std::max(unit, std::abs(gradient[k]) / first_step);
        for (int k = 0; k < unknowns(); ++k) gradient[k] /= unit;
        if (progress.is_due())
            progress.show(fmt::format("evaluation {} of {}, misfit {:.2e}", misfits.size(),
                                      settings_.evaluations, misfits.back()),
                          static_cast<double>(misfits.size()) / settings_.evaluations);
        return value / unit;
    };
    ending = minimise(objective, log_k, low, high, settings_.evaluations);
    is_evaluation_wanted(false);
}

void Inversion::follow() {
    std::vector<double> unread(unknowns()), unused(unknowns());
    while (is_evaluation_wanted(false)) cost(unread.data(), unused.data());
}

void Inversion::run() {
    const double start = std::log(channel_.settings.consistency), reach = std::log(settings_.bound);
    std::vector<double> log_k(unknowns(), start);
    if (apps::is_first_rank())
        lead(log_k, start - reach, start + reach);
    else
        follow();
    final_misfit = solve_flow(log_k.data());
    for (const double value : log_k) unknowns_at_bounds += std::abs(value - start) > reach * (1 - 1e-6);
}

} // namespace flow
