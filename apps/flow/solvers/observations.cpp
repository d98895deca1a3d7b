#include "flow/solvers/observations.h"

#include "common/error.h"
#include "common/table.h"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>

namespace flow {

Observations read_observations(const std::filesystem::path& path, const Grid& grid) {
    Observations observations;
    for (const auto& [line, values] :
         apps::read_table(path, {{"y"}, {"z"}, {"vx", "v", "velocity", "speed"}})) {
        const auto place = [&, line = line](const char* name, double value, double length,
                                            const char* setting) {
            // A place on the edge may have been rounded.
            if (std::abs(value / length - 0.5) > 0.5001)
                throw apps::Error(
                    fmt::format("{}:{}: {} = {} lies outside the channel, which spans 0 to {}; mend the "
                                "row, or set {}",
                                path.string(), line, name, value, length, setting));
            return std::clamp(value, 0.0, length);
        };
        observations.y.push_back(place("y", values[0], grid.across.length, "width"));
        observations.z.push_back(place("z", values[1], grid.up.length, "depth"));
        observations.velocity.push_back(values[2]);
    }
    if (std::ranges::max(observations.velocity) <= 0)
        throw apps::Error(path.string() + " has no positive velocity; vx counts down the slope");
    return observations;
}

Field synthetic_consistency(const Channel& channel) {
    const Grid& grid = channel.grid;
    Field k = grid.at_vertices();
    for (int j = 0; j < k.nj(); ++j)
        for (int i = 0; i < k.ni(); ++i) {
            const double y = channel.settings.is_slab ? 0.5 : grid.across.vertices[i] / grid.across.length;
            const double z = grid.up.vertices[j] / grid.up.length;
            const auto patch = [&](double at_y, double at_z) {
                return std::exp(-std::pow(std::hypot(y - at_y, z - at_z) / 0.2, 2));
            };
            k(i, j) = channel.settings.consistency * std::pow(1.6, patch(0.75, 0.7) - patch(0.35, 0.25));
        }
    return k;
}

Observations sample_velocity(Channel& channel, int count) {
    Observations observations;
    for (int i = 0; i < count; ++i)
        for (int j = 0; j < count; ++j) {
            observations.y.push_back(channel.grid.across.length * (i + 0.5) / count);
            observations.z.push_back(channel.grid.up.length * (j + 1) / count);
        }
    observations.velocity.resize(observations.y.size());
    Misfit probe(channel.grid, observations);
    probe.value(channel.velocity);
    observations.velocity = probe.modelled;
    return observations;
}

Misfit::Misfit(const Grid& grid, const Observations& observations)
    : modelled(observations.velocity.size()), grid_(grid), observed_(observations.velocity) {
    for (const double y : observations.y) at_i_.push_back(grid.across.subscript(y));
    for (const double z : observations.z) at_j_.push_back(grid.up.subscript(z));
}

double Misfit::value(Field& velocity) {
    double total = 0;
    misfit(grid_.block, static_cast<int>(observed_.size()), at_i_.data(), at_j_.data(), observed_.data(),
           velocity.data(), modelled.data(), total);
    return total;
}

Field Misfit::gradient(Field& velocity, double seed) {
    Field gradient = grid_.at_points();
    std::vector<double> unused(observed_.size());
    double total = 0;
    misfit_b(grid_.block, static_cast<int>(observed_.size()), at_i_.data(), at_j_.data(), observed_.data(),
             velocity.data(), gradient.data(), unused.data(), total, seed);
    return gradient;
}

} // namespace flow
