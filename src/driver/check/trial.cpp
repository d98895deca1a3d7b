#include "driver/check/trial.h"

#include <algorithm>
#include <cmath>

namespace ebbtide::driver {
namespace {

/// A few huge values, such as marks for missing data, must not set the scale of the others.
double usual_size(std::vector<double> values) {
    const double mean = root_mean_square(values);
    std::erase(values, 0.0);
    if (values.empty()) return 0;
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle, {}, [](double value) { return std::abs(value); });
    return std::min(mean, 4 * std::abs(*middle));
}

} // namespace

Vectors input_scales(const Problem& problem, const Vectors& point) {
    Vectors scales(point.size());
    for (std::size_t k = 0; k < point.size(); ++k) {
        if (!problem.slots[k].wrt) continue;
        const double typical = usual_size(point[k]);
        // A step in a smaller value would underflow.
        const double least = problem.slots[k].var->type == ir::Type::F32 ? 1e-30 : 1e-280;
        // Values of one sign may span many magnitudes, and must keep their sign; others merely pass zero.
        const bool passes_zero =
            std::any_of(point[k].begin(), point[k].end(), [](double x) { return x < 0; }) &&
            std::any_of(point[k].begin(), point[k].end(), [](double x) { return x > 0; });
        for (const double x : point[k]) {
            const double scale = passes_zero || x == 0 ? std::max(std::abs(x), typical / 4) : std::abs(x);
            scales[k].push_back(scale == 0 ? 1 : scale < least ? 0 : scale);
        }
        for (const std::size_t i : problem.slots[k].unset) scales[k][i] = 0;
    }
    return scales;
}

Vectors input_scales(const Trial& trial) {
    Vectors scales = input_scales(trial.runner.problem, trial.point);
    for (const std::size_t k : trial.idle) std::ranges::fill(scales[k], 0);
    return scales;
}

Vectors randomised(const Problem& problem, Vectors scales, Draw draw, int round) {
    for (std::size_t k = 0; k < scales.size(); ++k) {
        const std::uint64_t stream =
            (static_cast<std::uint64_t>(draw) << 48) + (static_cast<std::uint64_t>(round) << 32) + k;
        // The ranks may rely on its being equal, as on the length of a time step.
        const bool is_alike =
            problem.slots[k].is_replicated && (draw == Draw::Direction || draw == Draw::Nudge);
        for (std::int64_t i = 0; i < std::ssize(scales[k]); ++i) {
            const double fraction = uniform(problem.seed, stream, is_alike ? 0 : i);
            scales[k][i] = as_stored(scales[k][i] * (fraction < 0.5 ? fraction - 1 : fraction),
                                     problem.slots[k].var->type);
        }
    }
    return scales;
}

Vectors moved(const Problem& problem, Vectors point, double factor, const Vectors& direction) {
    for (std::size_t k = 0; k < point.size(); ++k)
        for (std::size_t i = 0; i < direction[k].size(); ++i)
            point[k][i] = as_stored(point[k][i] + factor * direction[k][i], problem.slots[k].var->type);
    return point;
}

Trial run_trial(const Runner& runner, const Precision& precision, Vectors point) {
    Trial trial{runner, precision, std::move(point)};
    trial.direction = randomised(runner.problem, input_scales(runner.problem, trial.point), Draw::Direction);
    trial.original = runner.call(Entry::Original, trial.point);
    if (trial.original.failure.empty())
        trial.tangent = runner.call(Entry::Tangent, trial.point, trial.direction);
    return trial;
}

bool is_bystander(const Trial& trial, const Element& element) {
    const auto [k, i] = element;
    if (!trial.runner.problem.is_live && !trial.runner.problem.slots[k].is_guessed) return false;
    if (trial.original.values[k][i] != trial.point[k][i]) return false;
    return trial.tangent.derivatives[k].empty() ||
           trial.tangent.derivatives[k][i] == (trial.direction[k].empty() ? 0 : trial.direction[k][i]);
}

double typical_size(const Trial& trial, const Vectors& values, std::size_t slot) {
    std::vector<double> computed;
    for (std::size_t i = 0; i < values[slot].size(); ++i)
        if (!is_bystander(trial, {slot, i})) computed.push_back(values[slot][i]);
    return root_mean_square(computed);
}

bool is_within_race(const Problem& problem, const Precision& precision, const std::vector<double>& a,
                    const std::vector<double>& b) {
    if (!problem.has_races) return false;
    const double typical = root_mean_square(a);
    return std::ranges::equal(a, b, [&](double x, double y) {
        return std::abs(x - y) <= precision.value_tolerance * (std::abs(x) + typical);
    });
}

std::string other_inputs(const Problem& problem) {
    return problem.is_live ? "another arrival with --at, or other data" : "other inputs with --set";
}

std::vector<Element> output_elements(const Problem& problem) {
    std::vector<Element> elements;
    for (std::size_t k = 0; k < problem.slots.size(); ++k)
        for (std::size_t i = 0, size = problem.slots[k].of ? problem.slots[k].size() : 0; i < size; ++i)
            elements.push_back({k, i});
    return elements;
}

std::optional<Element> find_non_finite(const Problem& problem, const Vectors& vectors, bool in_inputs) {
    for (std::size_t k = 0; k < vectors.size(); ++k) {
        if (!(in_inputs ? problem.slots[k].wrt : problem.slots[k].of)) continue;
        for (std::size_t i = 0; i < vectors[k].size(); ++i)
            if (!std::isfinite(vectors[k][i])) return Element{k, i};
    }
    return std::nullopt;
}

double root_mean_square(const std::vector<double>& values) {
    long double sum = 0; // Its range holds the square of any double.
    for (const long double value : values) sum += value * value;
    return values.empty() ? 0 : static_cast<double>(std::sqrt(sum / static_cast<long double>(values.size())));
}

} // namespace ebbtide::driver
