#include "common/bandwidth.h"
#include "flow/commands/channel_parts.h"
#include "flow/commands/commands.h"
#include "flow/solvers/adjoint.h"

#include <fmt/core.h>

namespace flow {
namespace {

/// The gradient for each unit of area, which does not depend on the grid.
apps::Map kernel_map(const Grid& grid, const std::string& title, const std::string& quantity,
                     Field gradient) {
    for (int j = 0; j < gradient.nj(); ++j)
        for (int i = 0; i < gradient.ni(); ++i) {
            // Half of the cell round a vertex on a mirror lies outside.
            const double share = (grid.across.faces[i] == 0 ? 0.5 : 1) * (grid.up.faces[j] == 0 ? 0.5 : 1);
            gradient(i, j) /= share * grid.block.di * grid.block.dj;
        }
    apps::Map map = section_map(grid, title, quantity + " per area", std::move(gradient));
    map.colours = apps::Map::Colours::BlueToWhite;
    return map;
}

void run(FlowSettings& settings) {
    apps::Results results(settings.output, settings.options());
    Channel channel(settings.channel);
    const SolverSettings solver = settings.solver();
    const History forward = channel.solve(solver);
    const apps::Stopwatch watch;
    Adjoint adjoint(channel);
    const History backward = adjoint.solve(discharge_gradient(channel), solver);
    Gradients gradients = adjoint.gradients();
    const double seconds = forward.seconds + watch.seconds();

    report_flow(results, channel);
    report_solve(results, "iterations", forward);
    report_solve(results, "adjoint iterations", backward);
    results.report("cost", fmt::format("{:.2f} forward solves, with the forward solve itself",
                                       seconds / forward.seconds));
    results.report("T_eff", apps::throughput_text(forward.count() * channel.bytes_per_iteration(solver) +
                                                      backward.count() * adjoint.bytes_per_iteration(),
                                                  seconds));
    const WholeFlow whole(channel);
    const Field psi = channel.grid.gather(std::move(adjoint.psi));
    gradients.k = channel.grid.gather(std::move(gradients.k));
    gradients.eta = channel.grid.gather(std::move(gradients.eta));
    if (!apps::is_first_rank()) return;

    std::vector<apps::Variable> variables = whole.variables();
    variables.push_back({"psi", "adjoint of the velocity", on_points, psi.values()});
    variables.push_back(
        {"dJ_dk", "derivative of the discharge by k at one vertex", on_vertices, gradients.k.values()});
    variables.push_back(
        {"dJ_deta", "derivative of the discharge by eta at one vertex", on_vertices, gradients.eta.values()});
    results.write(variables,
                  {section_map(channel.grid, "Velocity", "vx", whole.velocity),
                   convergence_curves({{"flow", forward.iterations, forward.residuals},
                                       {"adjoint", backward.iterations, backward.residuals}}),
                   kernel_map(channel.grid, "Sensitivity to the consistency", "dJ/dk", gradients.k),
                   kernel_map(channel.grid, "Sensitivity to the viscosity", "dJ/dη", gradients.eta)});
}

} // namespace

apps::Command sensitivity_command() {
    const auto settings = std::make_shared<FlowSettings>(
        FlowSettings{{"sensitivity", "Sensitivity of a channel's discharge J = ∫ vx dA"}});
    return {"sensitivity", "How the channel's discharge depends on k and on the viscosity at every place",
            settings->options() + settings->output.options(), [settings] { run(*settings); }};
}

} // namespace flow
