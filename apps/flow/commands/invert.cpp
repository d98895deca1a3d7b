#include "common/bandwidth.h"
#include "flow/commands/channel_parts.h"
#include "flow/commands/commands.h"
#include "flow/solvers/inversion.h"

#include <algorithm>
#include <fmt/core.h>
#include <numeric>

namespace flow {
namespace {

using apps::above;
using apps::from;

struct Settings {
    FlowSettings flow{{"invert", "Consistency from observed velocities"}};
    InversionSettings inversion;
    std::filesystem::path observations;
    int boreholes = 12;

    apps::Options options() {
        return apps::Options{
                   {"observations", &observations, "A table of y, z and vx; without one, they are synthetic"},
                   {"boreholes", &boreholes, "Synthetic data: this many, with as many samples in each",
                    from(1, 1000)},
                   {"controls", &inversion.controls, "Unknowns along each side of the section", from(2)},
                   {"smoothing", &inversion.smoothing, "The weight of the roughness of log k", from(0)},
                   {"bound", &inversion.bound, "k stays within this factor of --consistency", above(1)},
                   {"evaluations", &inversion.evaluations,
                    "The most evaluations of the cost and its gradient", from(1)}} +
               flow.options();
    }
};

std::vector<apps::Panel> panels(const WholeFlow& whole, const Observations& observations,
                                const Inversion& inversion, const std::vector<double>& evaluations,
                                const std::optional<Field>& truth) {
    apps::Map velocity =
        section_map(whole.grid, "Fitted velocity, and the observations", "vx", whole.velocity);
    velocity.marks = {"", observations.y, observations.z};
    const apps::Curves misfits{
        "Misfit", "evaluation", "Σ error² / Σ observed²", true, {{"", evaluations, inversion.misfits}}};
    apps::Map recovered = section_map(whole.grid, "Recovered consistency", "k", whole.k);
    if (!truth) return {recovered, velocity, misfits};
    apps::Map original = section_map(whole.grid, "True consistency", "k", *truth);
    const auto [low, high] = std::ranges::minmax(truth->values());
    original.scale = recovered.scale = {low, high};
    return {original, recovered, velocity, misfits};
}

void run(Settings& settings) {
    apps::Results results(settings.flow.output, settings.options());
    Channel channel(settings.flow.channel);
    const SolverSettings solver = settings.flow.solver();
    Observations observations;
    std::optional<Field> truth;
    if (settings.observations.empty()) {
        Channel real(settings.flow.channel);
        truth = real.k = synthetic_consistency(real);
        real.solve(solver);
        observations = sample_velocity(real, settings.boreholes);
    } else {
        observations = read_observations(settings.observations, channel.grid);
    }
    Inversion inversion(channel, observations, settings.inversion, solver);
    inversion.run();

    report_flow(results, channel);
    const std::string throughput = apps::throughput_text(inversion.bytes, inversion.seconds);
    const WholeFlow whole(channel);
    if (truth) truth = channel.grid.gather(std::move(*truth));
    const std::vector<double> modelled = observations.gather(inversion.modelled());
    observations = {observations.gather(observations.y), observations.gather(observations.z),
                    observations.gather(observations.velocity)};
    if (!apps::is_first_rank()) return;

    std::vector<double> evaluations(inversion.misfits.size());
    std::iota(evaluations.begin(), evaluations.end(), 1);
    const auto [least, most] = std::ranges::minmax(whole.k.values());
    results.report("observations", static_cast<double>(observations.y.size()), truth ? ", synthetic" : "");
    results.report("evaluations", evaluations.back(),
                   fmt::format(" in {}: {}", apps::duration_text(inversion.seconds), inversion.ending));
    results.report("first misfit", inversion.misfits[0]);
    results.report("misfit", inversion.final_misfit,
                   fmt::format(", {:.0f} times less", inversion.misfits[0] / inversion.final_misfit));
    results.report("k", fmt::format("{:.4g} to {:.4g}; {} of {} unknowns are at a bound", least, most,
                                    inversion.unknowns_at_bounds, inversion.unknowns()));
    results.report("T_eff", throughput);

    std::vector<apps::Variable> variables = whole.variables();
    variables.insert(variables.end(),
                     {{"y_observed", "distance from the centre line", {"observation"}, observations.y},
                      {"z_observed", "height above the bed", {"observation"}, observations.z},
                      {"vx_observed", "observed velocity", {"observation"}, observations.velocity},
                      {"vx_modelled", "fitted velocity", {"observation"}, modelled},
                      {"misfits",
                       "sum of squared errors over that of squared observations",
                       {"evaluation"},
                       inversion.misfits}});
    if (truth)
        variables.push_back(
            {"k_true", "consistency behind the synthetic data", on_vertices, truth->values()});
    results.write(variables, panels(whole, observations, inversion, evaluations, truth));
}

} // namespace

apps::Command invert_command() {
    const auto settings = std::make_shared<Settings>();
    return {"invert", "Recover the consistency field from observed velocities",
            settings->options() + settings->flow.output.options(), [settings] { run(*settings); }};
}

} // namespace flow
