#pragma once

#include "flow/solvers/channel.h"

#include <filesystem>

namespace flow {

/// Those in this rank's block.
struct Observations {
    std::vector<double> y, z, velocity;
    std::vector<double> numbers; ///< The place of each among those of all ranks, from 0.

    /// A value for each observation of every rank, in their order, on the first rank. For output.
    std::vector<double> gather(const std::vector<double>& values) const;
};

/// From a table with the columns y, z and vx. Each place must lie in the grid's section.
Observations read_observations(const std::filesystem::path& path, const Grid& grid);

/// The consistency of a channel with a soft patch near the bed and a stiff one near the wall.
Field synthetic_consistency(const Channel& channel);

/// The channel's velocity in `count` boreholes, at `count` heights up to the surface.
Observations sample_velocity(Channel& channel, int count);

/// The sum of the squared differences between a velocity field and observations.
class Misfit {
public:
    Misfit(const Grid& grid, const Observations& observations);

    /// Also sets `modelled`.
    double value(Field& velocity);
    /// Of `weight` times the value.
    Field gradient(Field& velocity, double weight);

    std::vector<double> modelled;

private:
    const Grid& grid_;
    std::vector<double> at_i_, at_j_, observed_;
};

} // namespace flow
