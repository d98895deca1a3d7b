// What the commands that solve for a channel's flow have in common.
#pragma once

#include "common/ranks.h"
#include "common/results.h"
#include "flow/solvers/channel.h"

namespace flow {

struct FlowSettings {
    apps::OutputSettings output;
    ChannelSettings channel;
    SolverSettings numerics;

    /// All but those of the output.
    apps::Options options();
    SolverSettings solver() const;
};

/// The lines of the summary on the grid and the flow.
void report_flow(apps::Results& results, const Channel& channel);
void report_solve(apps::Results& results, const std::string& label, const History& history);

/// A channel's fields over the whole section, which only the first rank gets.
struct WholeFlow {
    explicit WholeFlow(const Channel& channel);

    /// The coordinates, vx, eta and k.
    std::vector<apps::Variable> variables() const;

    const Grid& grid;
    Field velocity, eta, k;
};

/// The dimensions of a field at the points, and of one at the vertices.
inline const std::vector<std::string> on_points{"z", "y"}, on_vertices{"z_vertex", "y_vertex"};

/// A field at the points or at the vertices, over the whole section.
apps::Map section_map(const Grid& grid, const std::string& title, const std::string& quantity, Field values);
apps::Curves convergence_curves(std::vector<apps::Series> series);

} // namespace flow
