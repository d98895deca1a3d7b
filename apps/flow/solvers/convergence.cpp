#include "flow/solvers/convergence.h"

#include "common/error.h"
#include "common/ranks.h"
#include "flow/solvers/device.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <fmt/core.h>

namespace flow {
namespace {

/// About the iterations that a wave needs to reach the nearest wall.
double crossing(const Grid& grid) {
    const int ni = grid.across.count(), nj = grid.up.count();
    return std::max(grid.sides.right == Side::Wall ? std::min(ni, nj) : nj, 16);
}

} // namespace

Convergence::Convergence(const std::string& name, const Grid& grid, const SolverSettings& settings,
                         double scale)
    : name_(name), grid_(grid), settings_(settings), scale_(scale), u_before_(grid.at_points()),
      r_before_(grid.at_points()), rows_(3, grid.block.nj), progress_(name, settings.is_quiet) {
    const double side = crossing(grid);
    const double sweep = settings.is_plain() ? side * side : side;
    interval_ = static_cast<int>(std::min(sweep, 1000.0));
    limit_ = settings.max_iterations > 0 ? settings.max_iterations : std::ceil(10000 * sweep);
    damping_ = settings.is_plain() ? 1 : 2 / side;
}

int Convergence::review(const Field& u, const Field& r, const Field& step) {
    kernels().survey(grid_.block, step.data(), u.data(), r.data(), u_before_.data(), r_before_.data(),
                     rows_.data());
    bring_to_host(rows_);
    double residual = 0;
    std::array<double, 2> sums{};
    auto& [work, mass] = sums;
    for (int j = 0; j < rows_.nj(); ++j) {
        residual = std::max(residual, rows_(0, j) / scale_);
        work += rows_(1, j);
        mass += rows_(2, j);
    }
    residual = apps::largest_over_ranks(residual);
    apps::sum_over_ranks(sums);
    // A maximum passes over a NaN, and a sum does not.
    if (!std::isfinite(work + mass)) residual = NAN;
    history_.iterations.push_back(done_);
    history_.residuals.push_back(residual);
    history_.seconds = watch_.seconds();
    if (residual <= settings_.tolerance) return 0;

    if (done_ == 0 || residual < 0.9 * best_) {
        best_ = residual;
        best_at_ = done_;
    }
    require_hope(residual);
    if (progress_.is_due()) show_progress(residual);

    // A little under critical damping for the mode that has changed most, since the estimate of the slowest
    // eigenvalue errs upwards.
    if (done_ > 0 && !settings_.is_plain() && work > 0 && mass > 0) {
        const double aim = 0.85 * 2 * std::sqrt(step_scale() * work / mass);
        damping_ = std::min(std::clamp(aim, damping_ / 1.5, damping_ * 1.5), 0.5);
    }
    const int count = static_cast<int>(std::min<double>(interval_, limit_ - done_));
    done_ += count;
    return count;
}

void Convergence::require_hope(double residual) const {
    if (!(residual < 1e30))
        throw apps::Error(fmt::format(
            "the {} diverged by iteration {}; {}", name_, done_,
            settings_.cfl >= 1 ? "cfl must be below 1" : "lower cfl, or check the scale of the parameters"));
    if (done_ >= limit_)
        throw apps::Error(
            fmt::format("the {} did not converge in {} iterations: its residual is {:.2e}, and the "
                        "tolerance {}; raise max-iterations or tolerance",
                        name_, done_, residual, settings_.tolerance));
    const double side = crossing(grid_);
    if (done_ - best_at_ > std::max(best_at_, 500 * (settings_.is_plain() ? side * side : side)))
        throw apps::Error(
            fmt::format("the {} did not converge: its residual has stalled at {:.2e} since iteration {}, "
                        "and the tolerance is {}; raise tolerance, or lower eta-reg",
                        name_, best_, best_at_, settings_.tolerance));
}

/// The residual falls about exponentially, at the rate of the later half of the run.
void Convergence::show_progress(double residual) {
    const std::size_t middle = history_.residuals.size() / 2;
    const double rate =
        std::log(history_.residuals[middle] / residual) / (done_ - history_.iterations[middle]);
    const double left = std::log(residual / settings_.tolerance) / rate;
    progress_.show(fmt::format("iteration {}, residual {:.2e}", done_, residual),
                   rate > 0 ? done_ / (done_ + left) : 0);
}

} // namespace flow
