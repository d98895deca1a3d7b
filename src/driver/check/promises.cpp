#include "driver/check/promises.h"

#include "analysis/calls.h"
#include "driver/check/differences.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ebbtide::driver {
namespace {

constexpr int many_threads = 3;

Finding failed(std::string test, std::string note) {
    return {.test = std::move(test), .verdict = Verdict::Failed, .notes = {std::move(note)}};
}

Finding unsuitable(std::string test, std::string note) {
    Finding finding = failed(std::move(test), std::move(note));
    finding.proves_nothing = true;
    return finding;
}

std::string name_of(const Trial& trial, const Element& element) {
    return element_name(trial.runner.problem, element.slot, element.index);
}

bool same_bits(double a, double b) {
    return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

/// The first element whose bits differ, in the slots that `counts`.
template <class Test>
std::optional<Element> find_change(const Problem& problem, const Vectors& a, const Vectors& b,
                                   const Test& counts) {
    for (std::size_t k = 0; k < a.size(); ++k) {
        if (!counts(problem.slots[k])) continue;
        for (std::size_t i = 0; i < a[k].size(); ++i)
            if (!same_bits(a[k][i], b[k][i])) return Element{k, i};
    }
    return std::nullopt;
}

/// The same for two results that should be equal, but for what the order of messages explains.
template <class Test>
std::optional<Element> find_unrepeated(const Trial& trial, const Vectors& a, const Vectors& b,
                                       const Test& counts) {
    const Problem& problem = trial.runner.problem;
    return find_change(problem, a, b, [&](const Slot& slot) {
        const std::size_t k = &slot - problem.slots.data();
        return counts(slot) && !is_within_race(problem, trial.precision, a[k], b[k]);
    });
}

/// Whether the original itself leaves other values there from one call to the next, as it does with a
/// clock's.
bool is_unrepeatable(const Trial& trial, std::size_t slot) {
    constexpr int tries = 3;
    for (int k = 0; k < tries; ++k) {
        const State again = trial.runner.call(Entry::Original, trial.point);
        if (again.failure.empty() &&
            !std::ranges::equal(again.values[slot], trial.original.values[slot], same_bits))
            return true;
    }
    return false;
}

/// Whether `values` are as the original left them, in the slots that `counts`. Sums may be reordered.
template <class Test>
Finding test_values(std::string test, const Trial& trial, const Vectors& values, const Test& counts) {
    Finding finding{.test = std::move(test), .error = 0.0, .tolerance = trial.precision.value_tolerance};
    for (std::size_t k = 0; k < values.size(); ++k) {
        const Slot& slot = trial.runner.problem.slots[k];
        const std::vector<double>& expected = trial.original.values[k];
        if (!counts(slot) || std::ranges::equal(values[k], expected, same_bits) ||
            (slot.written && !slot.has_derivative() && is_unrepeatable(trial, k)))
            continue;
        const bool is_exact = !slot.written || !ir::is_real(slot.var->type);
        // A value that is small by cancellation is as uncertain as its terms, which the derivative shows.
        const double typical =
            typical_size(trial, trial.original.values, k) + typical_size(trial, trial.tangent.derivatives, k);
        for (std::size_t i = 0; i < expected.size(); ++i) {
            if (values[k][i] == expected[i] || (std::isnan(values[k][i]) && std::isnan(expected[i])))
                continue;
            const double error = std::abs(values[k][i] - expected[i]) / (std::abs(expected[i]) + typical);
            finding.error = std::fmax(*finding.error, error);
            if ((error <= finding.tolerance && !is_exact) || finding.verdict == Verdict::Failed) continue;
            finding.verdict = Verdict::Failed;
            finding.notes = {name_of(trial, {k, i}) + " is " + formatted("%.17g", values[k][i]) +
                             ", but the original leaves " + formatted("%.17g", expected[i])};
        }
    }
    return finding;
}

/// Reals that the head overwrites, and that no flag names, may be left in any state.
bool is_passive_state(const Slot& slot) { return !slot.written || !ir::is_real(slot.var->type); }

Finding test_tangent_overwrites(const Trial& trial) {
    const Problem& problem = trial.runner.problem;
    const std::string test = "tangent overwrites";
    const auto is_read_only = [](const Slot& slot) { return slot.wrt && !slot.written; };
    if (const auto changed = find_change(problem, trial.direction, trial.tangent.derivatives, is_read_only))
        return failed(test, "the tangent changed the derivative of its input " + name_of(trial, *changed));

    Vectors garbage(problem.slots.size());
    for (std::size_t k = 0; k < garbage.size(); ++k)
        if (problem.slots[k].of && !problem.slots[k].wrt) garbage[k].assign(problem.slots[k].size(), 1000);
    garbage = randomised(problem, garbage, Draw::Garbage);
    Vectors incoming = trial.direction;
    for (std::size_t k = 0; k < garbage.size(); ++k)
        if (!garbage[k].empty()) incoming[k] = garbage[k];
    const State dirty = trial.runner.call(Entry::Tangent, trial.point, incoming);
    if (!dirty.failure.empty()) return failed(test, "the tangent " + dirty.failure);
    const Vectors& cleans = trial.tangent.derivatives;
    Vectors written = dirty.derivatives;
    for (const auto& [k, i] : output_elements(problem)) {
        const bool is_unwritten =
            !garbage[k].empty() && cleans[k][i] == 0 && trial.original.values[k][i] == trial.point[k][i];
        if (written[k][i] == cleans[k][i] || (is_unwritten && written[k][i] == garbage[k][i]))
            written[k][i] = cleans[k][i];
    }
    if (const auto changed =
            find_unrepeated(trial, cleans, written, [](const Slot& slot) { return slot.of; }))
        return failed(test, "the derivative of " + name_of(trial, *changed) +
                                " depends on what the output derivatives held before");
    return {test};
}

/// A seed under which each output counts about alike, and for the other inputs an adjoint to add to.
Vectors incoming_adjoints(const Trial& trial) {
    const Problem& problem = trial.runner.problem;
    const Vectors& tangents = trial.tangent.derivatives;
    double largest = 0;
    for (const auto& [k, i] : output_elements(problem))
        if (!is_bystander(trial, {k, i})) largest = std::max(largest, std::abs(tangents[k][i]));
    Vectors seed(tangents.size());
    Vectors earlier(tangents.size());
    for (std::size_t k = 0; k < tangents.size(); ++k) {
        const double floor =
            0.1 * typical_size(trial, tangents, k) + largest / trial.precision.widest_weighting;
        if (problem.slots[k].of)
            for (const double tangent : tangents[k]) seed[k].push_back(1 / (std::abs(tangent) + floor));
        else
            for (const double change : trial.direction[k])
                earlier[k].push_back(change == 0 ? 0 : 0.1 / std::abs(change));
    }
    seed = randomised(problem, seed, Draw::Seed);
    earlier = randomised(problem, earlier, Draw::EarlierAdjoint);
    for (std::size_t k = 0; k < seed.size(); ++k)
        if (!problem.slots[k].of) seed[k] = earlier[k];
    return seed;
}

/// The terms of <seed, tangent> - <what the adjoint added, direction>, which sum to zero.
std::vector<double> dot_terms(const Trial& trial, const Vectors& tangents, const Vectors& incoming,
                              const Vectors& outgoing) {
    std::vector<double> terms;
    for (std::size_t k = 0; k < incoming.size(); ++k) {
        const Slot& slot = trial.runner.problem.slots[k];
        for (std::size_t i = 0; i < incoming[k].size(); ++i) {
            if (slot.of) terms.push_back(incoming[k][i] * tangents[k][i]);
            if (slot.wrt)
                terms.push_back(((slot.of ? 0 : incoming[k][i]) - outgoing[k][i]) * trial.direction[k][i]);
        }
    }
    return terms;
}

/// Both derivatives are linear, so what scaling their inputs changes in the terms is rounding alone.
double rounding_noise(const Trial& trial, const Vectors& incoming, const std::vector<double>& terms) {
    constexpr double factor = 0.7;
    const auto scaled = [](Vectors vectors, double by) {
        for (std::vector<double>& slot : vectors)
            for (double& value : slot) value *= by;
        return vectors;
    };
    const State tangent = trial.runner.call(Entry::Tangent, trial.point, scaled(trial.direction, factor));
    const State adjoint = trial.runner.call(Entry::Adjoint, trial.point, scaled(incoming, factor));
    if (!tangent.failure.empty() || !adjoint.failure.empty()) return 0;
    std::vector<double> noise = dot_terms(trial, scaled(tangent.derivatives, 1 / factor), incoming,
                                          scaled(adjoint.derivatives, 1 / factor));
    for (std::size_t k = 0; k < noise.size(); ++k) noise[k] -= terms[k];
    return root_mean_square(noise) / root_mean_square(terms);
}

Finding test_dot_product(const Trial& trial, const Vectors& incoming, const State& adjoint) {
    const Problem& problem = trial.runner.problem;
    const std::vector<double> terms =
        dot_terms(trial, trial.tangent.derivatives, incoming, adjoint.derivatives);
    long double sum = 0;
    for (const double term : terms) sum += term;
    const double norm = root_mean_square(terms) * std::sqrt(static_cast<double>(terms.size()));
    Finding finding{"adjoint against tangent", Verdict::Passed, std::abs(static_cast<double>(sum)) / norm,
                    trial.precision.dot_tolerance};
    // The limit keeps a derivative that is wrong by not being linear from excusing itself.
    if (*finding.error > finding.tolerance)
        finding.tolerance +=
            std::fmin(30 * rounding_noise(trial, incoming, terms), std::sqrt(finding.tolerance));
    if (const std::optional<double> allowed = trial.precision.iteration_error)
        finding.notes.push_back("the adjoint of a fixed-point loop may stop at an error of " +
                                formatted("%.0e", *allowed));
    if (!(*finding.error <= finding.tolerance)) {
        finding.verdict = Verdict::Failed;
        finding.notes.emplace_back("what the adjoint adds is not the transpose of the tangent");
    }
    for (std::size_t k = 0; k < incoming.size(); ++k)
        if (problem.slots[k].wrt && !problem.slots[k].of && trial.idle.empty() &&
            adjoint.derivatives[k] == incoming[k])
            finding.notes.push_back(in_quotes(problem.slots[k].name) +
                                    " has no effect on the outputs at these inputs");
    return finding;
}

Finding test_adjoint_state(const Trial& trial, const State& adjoint) {
    const Problem& problem = trial.runner.problem;
    if (problem.keep_value)
        return test_values("adjoint's value", trial, adjoint.values, [](const Slot&) { return true; });
    const std::string test = "adjoint restores";
    if (const auto changed =
            find_change(problem, trial.point, adjoint.values, [](const Slot& slot) { return slot.wrt; }))
        return failed(test, name_of(trial, *changed) + " does not hold its entry value after the adjoint");
    Finding finding = test_values(test, trial, adjoint.values, [&](const Slot& slot) {
        return is_passive_state(slot) && slot.var != problem.head().result;
    });
    finding.error.reset();
    return finding;
}

/// Whether the program chooses its own way by the number of threads, and then gives other results or fails.
bool depends_on_threads(const Trial& trial) {
    const Problem& problem = trial.runner.problem;
    const auto asks = [](const ir::Stmt& stmt) {
        const std::string_view query = "omp_get_max_threads";
        return stmt.callee.ends_with(query) ||
               (stmt.snippet && stmt.snippet->text.find(query) != std::string::npos);
    };
    if (std::ranges::none_of(analysis::callees_first(*problem.program, problem.key),
                             [&](const std::string& key) {
                                 return ir::any_stmt(problem.program->routines.at(key).body, asks);
                             }))
        return false;
    const State original = trial.runner.call(Entry::Original, trial.point, {}, many_threads);
    return !original.failure.empty() || find_change(problem, trial.original.values, original.values,
                                                    [](const Slot& slot) { return slot.of; });
}

Finding compare_threads(const Trial& trial, const Vectors& incoming, const State& adjoint) {
    const Runner& runner = trial.runner;
    const std::string test = "same bits on 1 and " + std::to_string(many_threads) + " threads";
    const auto is_output = [](const Slot& slot) { return slot.of; };
    const auto is_input = [](const Slot& slot) { return slot.wrt; };
    const State tangents = runner.call(Entry::Tangent, trial.point, trial.direction, many_threads);
    if (!tangents.failure.empty()) return failed(test, "the tangent " + tangents.failure);
    const State adjoints =
        !incoming.empty() ? runner.call(Entry::Adjoint, trial.point, incoming, many_threads) : adjoint;
    if (!adjoints.failure.empty()) return failed(test, "the adjoint " + adjoints.failure);

    if (const auto changed =
            find_unrepeated(trial, trial.tangent.derivatives, tangents.derivatives, is_output))
        return failed(test, "the tangent of " + name_of(trial, *changed) + " differs");
    if (const auto changed = find_unrepeated(trial, adjoint.derivatives, adjoints.derivatives, is_input))
        return failed(test, "the adjoint of " + name_of(trial, *changed) + " differs");
    if (runner.problem.has_races)
        return {.test = test, .notes = {"but for rounding: the head takes messages in any order"}};
    return {test};
}

Finding test_threads(const Trial& trial, const Vectors& incoming, const State& adjoint) {
    Finding finding = compare_threads(trial, incoming, adjoint);
    if (finding.verdict != Verdict::Failed) return finding;
    if (trial.original.is_in_team && finding.notes[0].find("did not return") != std::string::npos)
        return {.test = finding.test,
                .notes = {"not tested: inside the program's parallel region each loop must start new "
                          "threads, which took too long"}};
    if (!depends_on_threads(trial)) return finding;
    return {.test = finding.test,
            .notes = {"not tested: the original asks omp_get_max_threads, and itself differs or fails on " +
                      std::to_string(many_threads) + " threads"}};
}

/// Why the trial leaves nothing to compare, if it does.
std::optional<Finding> find_obstacle(const Trial& trial) {
    const Problem& problem = trial.runner.problem;
    const std::string remedy =
        problem.is_live ? "; try " + other_inputs(problem) : "; give inputs that suit it with --set";
    if (!trial.original.failure.empty())
        return unsuitable("original runs",
                          "the original " + trial.original.failure +
                              (problem.is_live
                                   ? ""
                                   : "\nif it needs a set-up, check it on real data with --run or --driver"));
    if (const auto bad = find_non_finite(problem, trial.original.values))
        return unsuitable("original runs",
                          "the original gives NaN or infinity for " + name_of(trial, *bad) + remedy);
    if (!trial.tangent.failure.empty()) return failed("tangent runs", "the tangent " + trial.tangent.failure);
    if (const auto bad = find_non_finite(problem, trial.tangent.derivatives))
        return failed("tangent runs", "the tangent gives NaN or infinity for " + name_of(trial, *bad));
    return std::nullopt;
}

bool has_zero_tangent(const Trial& trial) {
    const Problem& problem = trial.runner.problem;
    return std::ranges::all_of(output_elements(problem), [&](const Element& element) {
        return trial.tangent.derivatives[element.slot][element.index] == 0 || is_bystander(trial, element);
    });
}

/// The trial along only a part of its direction.
Trial holding_still(Trial trial, const std::set<std::size_t>& idle) {
    trial.idle = idle;
    for (const std::size_t k : idle) std::ranges::fill(trial.direction[k], 0);
    trial.tangent = trial.runner.call(Entry::Tangent, trial.point, trial.direction);
    return trial;
}

/// The --wrt slots that are not idle, and whose effect is too small beside the others' for errors in it to
/// show.
std::set<std::size_t> faint_inputs(const Trial& trial, const std::set<std::size_t>& inputs) {
    std::set<std::size_t> faint;
    for (const std::size_t k : inputs) {
        if (trial.idle.contains(k)) continue;
        std::set<std::size_t> others = inputs;
        others.erase(k);
        const Trial alone = holding_still(trial, others);
        bool shows = !alone.tangent.failure.empty();
        for (std::size_t of = 0; of < trial.point.size(); ++of)
            shows |= trial.runner.problem.slots[of].of &&
                     typical_size(alone, alone.tangent.derivatives, of) >
                         trial.precision.faintest * typical_size(trial, trial.tangent.derivatives, of);
        if (!shows) faint.insert(k);
    }
    return faint;
}

/// Real data differ widely in scale, so some inputs are tested again without those that drown them.
void test_faint_inputs(const Trial& trial, std::vector<Finding>& findings) {
    const Problem& problem = trial.runner.problem;
    std::set<std::size_t> inputs;
    for (std::size_t k = 0; k < problem.slots.size(); ++k)
        if (problem.slots[k].wrt && problem.slots[k].size() > 0) inputs.insert(k);
    if (inputs.size() < trial.idle.size() + 2) return;
    const std::set<std::size_t> faint = faint_inputs(trial, inputs);
    if (faint.empty() || faint.size() + trial.idle.size() == inputs.size()) return;
    std::vector<std::string> names;
    names.reserve(faint.size());
    for (const std::size_t k : faint) {
        names.push_back(problem.slots[k].name);
        inputs.erase(k);
    }
    const Trial quiet = holding_still(trial, inputs);
    if (find_obstacle(quiet)) return;
    const std::string which = "along " + joined(names) + " alone";
    Finding differences = test_differences(quiet);
    if (differences.proves_nothing)
        differences = {.notes = {"the effect is nil or lost in rounding, so differences prove nothing"}};
    differences.test = "faint inputs: differences";
    differences.notes.insert(differences.notes.begin(), which);
    findings.push_back(std::move(differences));
    if (has_zero_tangent(quiet)) return;
    const Vectors incoming = incoming_adjoints(quiet);
    if (const State adjoint = trial.runner.call(Entry::Adjoint, trial.point, incoming);
        adjoint.failure.empty() && !find_non_finite(problem, adjoint.derivatives, true)) {
        findings.push_back(test_dot_product(quiet, incoming, adjoint));
        findings.back().test = "faint inputs: adjoint";
    }
    test_faint_inputs(quiet, findings);
}

} // namespace

std::vector<Finding> test_promises(const Runner& runner, const Precision& precision, Vectors point,
                                   bool has_adjoint) {
    const Problem& problem = runner.problem;
    const Trial trial = run_trial(runner, precision, std::move(point));
    if (const std::optional<Finding> obstacle = find_obstacle(trial)) return {*obstacle};

    std::vector<Finding> findings{
        test_values("tangent's value", trial, trial.tangent.values,
                    [](const Slot& slot) { return slot.of || is_passive_state(slot); })};
    if (has_zero_tangent(trial)) {
        findings.push_back(unsuitable("derivative is not zero",
                                      "every derivative is zero, which proves nothing; check --wrt "
                                      "and --of, or try " +
                                          other_inputs(problem)));
        return findings;
    }
    findings.push_back(test_differences(trial));
    findings.push_back(test_tangent_overwrites(trial));
    if (!has_adjoint) {
        findings.push_back(test_threads(trial, {}, {}));
        return findings;
    }

    const Vectors incoming = incoming_adjoints(trial);
    const State adjoint = runner.call(Entry::Adjoint, trial.point, incoming);
    if (!adjoint.failure.empty()) {
        findings.push_back(failed("adjoint runs", "the adjoint " + adjoint.failure));
    } else if (const auto bad = find_non_finite(problem, adjoint.derivatives, true)) {
        findings.push_back(
            failed("adjoint runs", "the adjoint gives NaN or infinity for " + name_of(trial, *bad)));
    } else {
        findings.push_back(test_dot_product(trial, incoming, adjoint));
        findings.push_back(test_adjoint_state(trial, adjoint));
        findings.push_back(test_threads(trial, incoming, adjoint));
    }
    if (problem.is_live && std::ranges::count(findings, Verdict::Failed, &Finding::verdict) == 0)
        test_faint_inputs(trial, findings);
    return findings;
}

} // namespace ebbtide::driver
