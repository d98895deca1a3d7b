// What the numerical tests share.
#pragma once

#include "driver/check/precision.h"
#include "driver/check/runner.h"

namespace ebbtide::driver {

enum class Verdict { Passed, Kink, Failed };

/// A line of the table.
struct Finding {
    std::string test;
    Verdict verdict = Verdict::Passed;
    std::optional<double> error; ///< Relative; with `tolerance`, for tests that are not exact.
    double tolerance = 0;
    std::vector<std::string> notes;
    bool proves_nothing =
        false; ///< A failure of it says that the inputs do not suit, not that a derivative is wrong.
};

struct Element {
    std::size_t slot = 0;
    std::size_t index = 0;
};

/// The original and the tangent, run at one point along one direction.
struct Trial {
    const Runner& runner;
    const Precision& precision;
    Vectors point;
    Vectors direction; ///< Empty but for the --wrt slots.
    State original;
    State tangent;
    std::set<std::size_t> idle; ///< --wrt slots that are held still.
};

/// Keeps apart the random numbers of one check.
enum class Draw { Direction = 1, Nudge, Garbage, Seed, EarlierAdjoint };

/// The size of a change that suits each --wrt element of `point`.
Vectors input_scales(const Problem& problem, const Vectors& point);
/// The same at the trial's point, with zeros for its idle slots.
Vectors input_scales(const Trial& trial);
/// `scales` times random factors of either sign, between 0.5 and 1 in size.
Vectors randomised(const Problem& problem, Vectors scales, Draw draw, int round = 0);
/// `point + factor*direction`, as the variables hold it.
Vectors moved(const Problem& problem, Vectors point, double factor, const Vectors& direction);
Trial run_trial(const Runner& runner, const Precision& precision, Vectors point);

/// Whether the head leaves this element and its derivative as they were, in an array that may be larger than
/// the head needs. Such an element may hold anything, and proves nothing.
bool is_bystander(const Trial& trial, const Element& element);
/// The root mean square of a slot's `values` in the other elements.
double typical_size(const Trial& trial, const Vectors& values, std::size_t slot);
/// Whether the order of messages explains how two results of one call differ.
bool is_within_race(const Problem& problem, const Precision& precision, const std::vector<double>& a,
                    const std::vector<double>& b);
/// "other inputs with --set", or what does that for a running program.
std::string other_inputs(const Problem& problem);

/// Every element of the --of slots.
std::vector<Element> output_elements(const Problem& problem);
/// The first NaN or infinity in the --of slots, or with `in_inputs` in the --wrt slots.
std::optional<Element> find_non_finite(const Problem& problem, const Vectors& vectors,
                                       bool in_inputs = false);
double root_mean_square(const std::vector<double>& values);

} // namespace ebbtide::driver
