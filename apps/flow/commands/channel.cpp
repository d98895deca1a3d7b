#include "common/bandwidth.h"
#include "flow/commands/channel_parts.h"
#include "flow/commands/commands.h"

#include <cmath>

namespace flow {
namespace {

void run(FlowSettings& settings) {
    apps::Results results(settings.output, settings.options());
    Channel channel(settings.channel);
    const SolverSettings solver = settings.solver();
    const History history = channel.solve(solver);

    report_flow(results, channel);
    report_solve(results, "iterations", history);
    results.report("T_eff", apps::throughput_text(history.count() * channel.bytes_per_iteration(solver),
                                                  history.seconds));
    const WholeFlow whole(channel);
    if (!apps::is_first_rank()) return;

    std::vector<apps::Variable> variables = whole.variables();
    variables.push_back({"iteration", "iterations done", {"iteration"}, history.iterations});
    variables.push_back(
        {"residual", "largest residual, in the units of the tolerance", {"iteration"}, history.residuals});
    Field log_eta = whole.eta;
    for (double& value : log_eta.values()) value = std::log10(value);
    results.write(variables, {section_map(channel.grid, "Velocity", "vx", whole.velocity),
                              section_map(channel.grid, "Viscosity", "log₁₀ η", log_eta),
                              convergence_curves({{solver.method, history.iterations, history.residuals}})});
}

} // namespace

apps::Command channel_command() {
    const auto settings =
        std::make_shared<FlowSettings>(FlowSettings{{"channel", "Power-law flow along a channel"}});
    return {"channel", "Power-law Stokes flow with a free surface",
            settings->options() + settings->output.options(), [settings] { run(*settings); }};
}

} // namespace flow
