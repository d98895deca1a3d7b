// Chooses the values that `check` runs on.
#pragma once

#include "driver/check/problem.h"

namespace ebbtide::driver {

/// The value of an integer argument that --set leaves out, and the extent of an array that has no other.
inline constexpr int default_size = 16;

struct Assignment {
    std::string name;
    std::string value;
};

/// These two throw UsageError.
Assignment parse_assignment(const std::string& flag, const std::string& text);
/// `8,0:9`, in the order of the source. A plain extent starts at `base`.
std::vector<Bounds> parse_extents(const std::string& text, std::int64_t base);

/// Throws UsageError for a --set or --extent of the wrong form.
void require_well_formed(const CheckOptions& options);

/// The slots, with what --set and --extent say and the constant bounds of globals. Throws ir::Refusal.
Problem pose_problem(const Resolved& resolved, const CheckOptions& options);

/// Gives values to the slots that have none. A global keeps those in `at_start` unless they are all zero.
void choose_defaults(Problem& problem, const Vectors& at_start);

/// A line for each input, and for each rank where they differ.
std::string describe_inputs(const std::vector<Problem>& parts);

} // namespace ebbtide::driver
