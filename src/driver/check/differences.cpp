#include "driver/check/differences.h"

#include "driver/words.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ebbtide::driver {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// The tangent may be this many times as far from the differences as they are from each other.
constexpr double margin = 10;
/// Differences that leave more room than this, relative to the derivative, prove nothing.
constexpr double coarsest = 0.05;
/// So does an output that jitters by more than this, relative to its value.
constexpr double wildest = 1e-3;

enum class Match { Agrees, Unresolved, Differs };

/// Of one output element at one point.
struct Comparison {
    Match match = Match::Unresolved;
    double tangent = 0;
    double difference = 0; ///< At the step where the differences are steadiest.
    double error = 0;      ///< Relative, at the step where it is least.
    double tolerance = 0;
    bool is_last_bit = false; ///< Even the largest step sees no more error than the output's own rounding.
};

struct Sweep {
    std::vector<Comparison> comparisons; ///< For each output element.
    std::vector<double> error_at_step;   ///< The largest among them.
};

/// For each step, a difference for each output; NaN where the original fails that far from the point.
Vectors central_differences(const Trial& trial, const std::vector<Element>& outputs) {
    const Runner& runner = trial.runner;
    Vectors differences;
    for (const double step : trial.precision.steps) {
        const State ahead = runner.outputs_at(moved(runner.problem, trial.point, step, trial.direction));
        const State behind = runner.outputs_at(moved(runner.problem, trial.point, -step, trial.direction));
        std::vector<double>& row = differences.emplace_back(outputs.size(), std::nan(""));
        if (!ahead.failure.empty() || !behind.failure.empty()) continue;
        for (std::size_t e = 0; e < outputs.size(); ++e) {
            const auto [slot, index] = outputs[e];
            row[e] = (ahead.values[slot][index] - behind.values[slot][index]) / (2 * step);
        }
    }
    return differences;
}

/// A step that is too small to change the last bit of `value` gives a zero that says nothing.
void drop_absorbed(std::vector<double>& differences, double value, const Precision& precision) {
    double last_seen = 0;
    for (std::size_t s = 0; s < differences.size(); ++s) {
        const bool is_below_rounding =
            last_seen * precision.steps[s] < 2 * precision.epsilon * std::abs(value);
        if (differences[s] != 0)
            last_seen = std::abs(differences[s]);
        else if (last_seen > 0 && is_below_rounding)
            differences[s] = std::nan("");
    }
}

/// How much the original's output jitters. The smallest steps show it, even where a large intermediate value
/// is its cause.
double jitter_of(const std::vector<double>& differences, double value, const Precision& precision) {
    double jitter = precision.epsilon * std::abs(value);
    for (std::size_t s = differences.size() - 1, seen = 0; s > 0 && seen < 2; --s) {
        const double change = std::abs(differences[s] - differences[s - 1]);
        if (!(change > 0)) continue;
        jitter = std::max(jitter, change * precision.steps[s]);
        ++seen;
    }
    return jitter;
}

/// `differences` has one for each step, and `scale` is the size against which errors count.
Comparison compare(std::vector<double> differences, double value, double tangent, double scale,
                   const Precision& precision) {
    const bool is_last_bit =
        std::abs(differences[0] - tangent) * precision.steps[0] <= 2 * precision.epsilon * std::abs(value);
    drop_absorbed(differences, value, precision);
    const double jitter = jitter_of(differences, value, precision);
    Comparison comparison{.tangent = tangent, .difference = std::nan(""), .is_last_bit = is_last_bit};
    double mismatch = infinity;
    double uncertainty = infinity;
    for (std::size_t s = 0; s < differences.size(); ++s) {
        mismatch = std::fmin(mismatch, std::abs(differences[s] - tangent));
        if (s == 0 || s + 1 == differences.size()) continue;
        const double spread = std::abs(differences[s] - differences[s - 1]) +
                              std::abs(differences[s] - differences[s + 1]) + jitter / precision.steps[s];
        if (!(spread < uncertainty)) continue;
        uncertainty = spread;
        comparison.difference = differences[s];
    }
    scale = std::fmax(scale, std::abs(comparison.difference));
    comparison.error = mismatch == 0 ? 0 : mismatch / scale;
    comparison.tolerance = precision.difference_tolerance;
    if (comparison.error > comparison.tolerance) comparison.tolerance += margin * uncertainty / scale;
    // Beside a pole, or in chaos, even the smallest step changes the output's leading digits.
    const bool is_wild = jitter > wildest * std::abs(value);
    if (std::isfinite(mismatch) && comparison.error > comparison.tolerance && !is_wild)
        comparison.match = Match::Differs;
    else if (comparison.error <= comparison.tolerance && comparison.tolerance <= coarsest)
        comparison.match = Match::Agrees;
    return comparison;
}

/// The differences of a constant that is computed with rounding vanish at some steps, and keep no steady
/// size.
bool is_mere_rounding(const std::vector<double>& differences) {
    const bool is_steady = std::adjacent_find(differences.begin(), differences.end(), [](double a, double b) {
                               return std::abs(a - b) < coarsest * std::abs(a);
                           }) != differences.end();
    return !is_steady && std::count(differences.begin(), differences.end(), 0.0) > 0;
}

Sweep sweep_steps(const Trial& trial, const std::vector<Element>& outputs) {
    const Vectors differences = central_differences(trial, outputs);
    std::vector<double> typical;
    typical.reserve(trial.tangent.derivatives.size());
    for (std::size_t k = 0; k < trial.point.size(); ++k)
        typical.push_back(typical_size(trial, trial.tangent.derivatives, k));

    // What cancels in exact arithmetic may leave this much in the tangent.
    const double dust = 32 * trial.precision.epsilon * *std::max_element(typical.begin(), typical.end());

    Sweep sweep{.error_at_step = std::vector(differences.size(), 0.0)};
    std::vector<double> column(differences.size());
    for (std::size_t e = 0; e < outputs.size(); ++e) {
        const auto [slot, index] = outputs[e];
        const double tangent = trial.tangent.derivatives[slot][index];
        // A derivative may be small by the chance of the direction, and its error is then no smaller.
        const double scale = std::abs(tangent) + 0.01 * typical[slot];
        for (std::size_t s = 0; s < column.size(); ++s) {
            column[s] = differences[s][e];
            if (column[s] != tangent)
                sweep.error_at_step[s] =
                    std::fmax(sweep.error_at_step[s],
                              std::abs(column[s] - tangent) / std::max(scale, std::abs(column[s])));
        }
        Comparison comparison =
            compare(column, trial.original.values[slot][index], tangent, scale, trial.precision);
        if (comparison.match != Match::Agrees && std::abs(tangent) < dust && is_mere_rounding(column))
            comparison = {.match = Match::Agrees, .tolerance = trial.precision.difference_tolerance};
        sweep.comparisons.push_back(comparison);
    }
    return sweep;
}

/// Points come in opposite pairs, so that a fault in one branch is still met when its border is close. All
/// inputs move one way, since the other may lead out of the domain.
std::vector<Sweep> sweep_nearby(const Trial& trial, const std::vector<Element>& outputs) {
    const Problem& problem = trial.runner.problem;
    std::vector<Sweep> sweeps;
    for (int round = 0; round < 4; ++round) {
        Vectors nudge = randomised(problem, input_scales(trial), Draw::Nudge, round / 2);
        for (std::vector<double>& slot : nudge)
            for (double& amount : slot) amount = std::abs(amount);
        const double distance = round % 2 == 0 ? trial.precision.nudge : -trial.precision.nudge;
        Trial nearby{trial.runner, trial.precision, moved(problem, trial.point, distance, nudge)};
        nearby.direction = randomised(problem, input_scales(trial), Draw::Direction, round + 1);
        nearby.original = trial.runner.call(Entry::Original, nearby.point);
        if (!nearby.original.failure.empty() || find_non_finite(problem, nearby.original.values)) continue;
        nearby.tangent = trial.runner.call(Entry::Tangent, nearby.point, nearby.direction);
        if (nearby.tangent.failure.empty() && !find_non_finite(problem, nearby.tangent.derivatives))
            sweeps.push_back(sweep_steps(nearby, outputs));
    }
    return sweeps;
}

std::string step_table(const Sweep& sweep, const Precision& precision) {
    std::string steps = "step ";
    std::string errors = "error";
    for (std::size_t s = 0; s < precision.steps.size(); ++s) {
        steps += formatted("%9.0e", precision.steps[s]);
        errors += formatted("%9.1e", sweep.error_at_step[s]);
    }
    return steps + "\n" + errors;
}

/// What all the points together say about one element.
struct Summary {
    enum { Right, Kink, Unproved, Wrong } kind = Right;
    Comparison evidence;
};

Summary summarise(std::size_t element, const Sweep& first, const std::vector<Sweep>& nearby) {
    const Comparison& here = first.comparisons[element];
    std::map<Match, std::vector<Comparison>> there;
    for (const Sweep& sweep : nearby)
        there[sweep.comparisons[element].match].push_back(sweep.comparisons[element]);
    // One nearby point may meet another kink by chance.
    if (there[Match::Differs].size() >= 2)
        return {Summary::Wrong, here.match == Match::Differs ? here : there[Match::Differs].front()};
    if (here.match == Match::Agrees) return {Summary::Right, here};
    if (there[Match::Agrees].empty())
        return {here.match == Match::Differs ? Summary::Wrong : Summary::Unproved, here};
    const bool is_rough = !here.is_last_bit && (here.match == Match::Differs || !(here.error < coarsest));
    return {is_rough ? Summary::Kink : Summary::Right, there[Match::Agrees].front()};
}

} // namespace

Finding test_differences(const Trial& trial) {
    const Problem& problem = trial.runner.problem;
    const std::vector<Element> outputs = output_elements(problem);
    const Sweep first = sweep_steps(trial, outputs);
    const bool all_agree =
        std::all_of(first.comparisons.begin(), first.comparisons.end(),
                    [](const Comparison& comparison) { return comparison.match == Match::Agrees; });
    const std::vector<Sweep> nearby = all_agree ? std::vector<Sweep>() : sweep_nearby(trial, outputs);

    Finding finding{"tangent against differences",
                    Verdict::Passed,
                    0.0,
                    trial.precision.difference_tolerance,
                    {step_table(first, trial.precision)}};
    std::map<int, std::vector<std::size_t>> by_kind;
    std::vector<Summary> summaries;
    // Of the derivatives that are not zero.
    std::size_t proved = 0;
    std::size_t unproved = 0;
    for (std::size_t e = 0; e < outputs.size(); ++e) {
        const auto& [kind, evidence] = summaries.emplace_back(summarise(e, first, nearby));
        by_kind[kind].push_back(e);
        if (evidence.tangent != 0 && !is_bystander(trial, outputs[e]))
            ++(kind == Summary::Unproved ? unproved : proved);
        if (kind == Summary::Unproved) continue;
        if (evidence.error / evidence.tolerance > *finding.error / finding.tolerance)
            std::tie(finding.error, finding.tolerance) = std::pair(evidence.error, evidence.tolerance);
    }
    const auto places = [&](int kind) {
        const std::vector<std::size_t>& elements = by_kind[kind];
        const auto [slot, index] = outputs[elements.front()];
        return element_name(problem, slot, index) +
               (elements.size() > 1 ? " and " + std::to_string(elements.size() - 1) + " more" : "");
    };

    if (!by_kind[Summary::Kink].empty()) {
        finding.verdict = Verdict::Kink;
        finding.notes.push_back(
            "a kink at " + places(Summary::Kink) +
            ": the original is not smooth at these inputs, and the tangent agrees nearby");
    }
    if (!by_kind[Summary::Unproved].empty())
        finding.notes.push_back("the differences do not settle for " + places(Summary::Unproved) +
                                ": the original is too noisy or too sensitive there");
    if (!by_kind[Summary::Wrong].empty()) {
        const Comparison& evidence = summaries[by_kind[Summary::Wrong].front()].evidence;
        finding.verdict = Verdict::Failed;
        finding.notes.push_back("wrong for " + places(Summary::Wrong) +
                                ", and at nearby points too: the tangent gives " +
                                formatted("%.10g", evidence.tangent) + ", the differences " +
                                formatted("%.10g", evidence.difference));
        if (trial.precision.iteration_error)
            finding.notes.emplace_back(
                "a fixed-point loop has the derivative of its steady state, which differences "
                "match only as far as the original converges: tighten its tolerance");
    } else if (proved <= unproved) {
        finding.verdict = Verdict::Failed;
        finding.error.reset();
        finding.proves_nothing = true;
        finding.notes.push_back("too little is proved; try smaller sizes or " + other_inputs(problem));
    }
    return finding;
}

} // namespace ebbtide::driver
