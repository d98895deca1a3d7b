#include "flow/solvers/diffusion.h"

#include "common/error.h"
#include "common/progress.h"
#include "common/ranks.h"
#include "flow/solvers/device.h"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>
#include <limits>
#include <numbers>
#include <optional>

namespace flow {
namespace {

Grid make_grid(const DiffusionSettings& settings) {
    // Three to step with, and copies of two for the figure and the file.
    const double count = 1.0 * settings.points * settings.points;
    apps::require_memory(8 * count, 6 * count);
    constexpr Side closed = Side::Mirror;
    return {settings.points, settings.points, settings.size, settings.size, {closed, closed, closed, closed}};
}

} // namespace

Diffusion::Diffusion(const DiffusionSettings& settings)
    : settings(settings), grid(make_grid(settings)), concentration(grid.at_points()),
      diffusivity(grid.at_points()) {
    const std::vector<double>& places = grid.across.points;
    std::vector<double> bell, wave;
    for (const double x : places) {
        bell.push_back(gaussian(x, settings.size / 2, 0));
        wave.push_back(std::sin(4 * std::numbers::pi * x / settings.size));
    }
    for (int j = 0; j < grid.block.nj; ++j)
        for (int i = 0; i < grid.block.ni; ++i) {
            const int x = grid.i0 + i, y = grid.j0 + j;
            concentration(i, j) = bell[x] * bell[y];
            diffusivity(i, j) = settings.diffusivity * (1 + settings.contrast * wave[x] * wave[y]);
        }
    fill_sides(grid.block, concentration.data());
    fill_sides(grid.block, diffusivity.data());

    const double longest =
        settings.cfl * grid.block.di * grid.block.di / 4 / apps::largest_over_ranks(diffusivity.largest());
    time = settings.steps > 0 ? settings.steps * longest : settings.time;
    const double count = settings.steps > 0 ? settings.steps : std::ceil(time / longest);
    if (!(count >= 1 && count <= std::numeric_limits<int>::max() && std::isnormal(longest) &&
          std::isfinite(time)))
        throw apps::UsageError(
            fmt::format("a stable step lasts {:.3g}, so the run would take {:.3g} steps; change "
                        "time, size, diffusivity or points",
                        longest, count));
    steps = static_cast<int>(count);
}

void Diffusion::run(bool is_quiet) {
    Field next = grid.at_points();
    apps::Progress progress("diffusion", is_quiet);
    std::optional<Residence> on_device(std::in_place);
    const apps::Stopwatch watch;
    for (int done = 0; done < steps; ++done) {
        if (progress.is_due()) progress.show(fmt::format("step {} of {}", done, steps), 1.0 * done / steps);
        kernels().diffusion_step(grid.block, time / steps, concentration.data(), diffusivity.data(),
                                 next.data());
        std::swap(concentration, next);
    }
    on_device.reset();
    seconds = watch.seconds();
    // A stable scheme keeps the values within their first bounds.
    const auto is_bounded = [](double value) { return std::abs(value) <= 1.001; };
    if (apps::sum_over_ranks(std::ranges::all_of(concentration.values(), is_bounded) ? 0 : 1) > 0)
        throw apps::Error("the diffusion diverged; check the scale of size and diffusivity");
}

double Diffusion::gaussian(double x, double y, double at_time) const {
    const double first = settings.radius * settings.radius,
                 spread = first + 4 * settings.diffusivity * at_time;
    const double distance = std::hypot(x - settings.size / 2, y - settings.size / 2);
    return first / spread * std::exp(-distance * distance / spread);
}

double Diffusion::error() const {
    double largest = 0;
    for (int j = 1; j < grid.block.nj - 1; ++j)
        for (int i = 1; i < grid.block.ni - 1; ++i) {
            const double exact = gaussian(grid.across.points[grid.i0 + i], grid.up.points[grid.j0 + j], time);
            largest = std::max(largest, std::abs(concentration(i, j) - exact));
        }
    return apps::largest_over_ranks(largest);
}

double Diffusion::mass() const {
    double total = 0;
    discharge(grid.block, concentration.data(), total);
    return total;
}

} // namespace flow
