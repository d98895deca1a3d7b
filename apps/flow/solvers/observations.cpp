#include "flow/solvers/observations.h"

#include "common/error.h"
#include "common/ranks.h"
#include "common/table.h"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>

namespace flow {
namespace {

/// A place lies in the block that owns the vertex whose four points surround it.
bool is_in_block(const Grid& grid, double y, double z) {
    const halo::Box& owned = grid.block.vertex_halo.owned;
    const auto is_owned = [&](const Line& line, double place, int offset, int direction) {
        const int vertex = std::min(static_cast<int>(line.subscript(place)), line.count() - 1) - offset;
        return vertex >= owned.first[direction] && vertex <= owned.last[direction];
    };
    return is_owned(grid.across, y, grid.i0, 0) && is_owned(grid.up, z, grid.j0, 1);
}

void keep_if_in_block(Observations& observations, const Grid& grid, double number, double y, double z,
                      double velocity) {
    if (!is_in_block(grid, y, z)) return;
    observations.numbers.push_back(number);
    observations.y.push_back(y);
    observations.z.push_back(z);
    observations.velocity.push_back(velocity);
}

/// y, z and vx of each row in turn.
std::vector<double> read_rows(const std::filesystem::path& path, const Grid& grid) {
    std::vector<double> rows;
    double fastest = 0;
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
        rows.push_back(place("y", values[0], grid.across.length, "width"));
        rows.push_back(place("z", values[1], grid.up.length, "depth"));
        rows.push_back(values[2]);
        fastest = std::max(fastest, values[2]);
    }
    if (fastest <= 0)
        throw apps::Error(path.string() + " has no positive velocity; vx counts down the slope");
    return rows;
}

} // namespace

std::vector<double> Observations::gather(const std::vector<double>& values) const {
    const std::vector<double> places = apps::concatenate(numbers), unsorted = apps::concatenate(values);
    std::vector<double> sorted(places.size());
    for (std::size_t p = 0; p < places.size(); ++p) sorted[static_cast<std::size_t>(places[p])] = unsorted[p];
    return sorted;
}

Observations read_observations(const std::filesystem::path& path, const Grid& grid) {
    std::vector<double> rows;
    apps::on_first_rank([&] { rows = read_rows(path, grid); });
    apps::broadcast(rows);
    Observations observations;
    for (std::size_t p = 0; p < rows.size() / 3; ++p)
        keep_if_in_block(observations, grid, p, rows[3 * p], rows[3 * p + 1], rows[3 * p + 2]);
    return observations;
}

Field synthetic_consistency(const Channel& channel) {
    const Grid& grid = channel.grid;
    Field k = grid.at_vertices();
    for (int j = 0; j < k.nj(); ++j)
        for (int i = 0; i < k.ni(); ++i) {
            const double y =
                channel.settings.is_slab ? 0.5 : grid.across.vertices[grid.i0 + i] / grid.across.length;
            const double z = grid.up.vertices[grid.j0 + j] / grid.up.length;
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
        for (int j = 0; j < count; ++j)
            keep_if_in_block(observations, channel.grid, i * count + j,
                             channel.grid.across.length * (i + 0.5) / count,
                             channel.grid.up.length * (j + 1) / count, 0);
    Misfit probe(channel.grid, observations);
    probe.value(channel.velocity);
    observations.velocity = probe.modelled;
    return observations;
}

Misfit::Misfit(const Grid& grid, const Observations& observations)
    : modelled(observations.velocity.size()), grid_(grid), observed_(observations.velocity) {
    for (const double y : observations.y) at_i_.push_back(grid.across.subscript(y) - grid.i0);
    for (const double z : observations.z) at_j_.push_back(grid.up.subscript(z) - grid.j0);
}

double Misfit::value(Field& velocity) {
    double total = 0;
    misfit(grid_.block, static_cast<int>(observed_.size()), at_i_.data(), at_j_.data(), observed_.data(),
           velocity.data(), modelled.data(), total);
    return total;
}

Field Misfit::gradient(Field& velocity, double weight) {
    Field gradient = grid_.at_points();
    std::vector<double> unused(observed_.size());
    double total = 0, seed = apps::is_first_rank() ? weight : 0;
    misfit_b(grid_.block, static_cast<int>(observed_.size()), at_i_.data(), at_j_.data(), observed_.data(),
             velocity.data(), gradient.data(), unused.data(), total, seed);
    return gradient;
}

} // namespace flow
