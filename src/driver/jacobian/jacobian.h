// `f_j`, which fills a sparse Jacobian. docs/jacobians.md has the manual.
#pragma once

#include "driver/head.h"

namespace ebbtide::driver {

struct Derived;
struct Example;

/// How many colours one pass of the tangent takes, unless the user says.
inline constexpr int usual_jacobian_directions = 12;

/// As mode_name, which takes a Jacobian for a tangent.

/// Adds `f_j` and all that it calls to `printed`, and returns its key. Prints the warnings, and throws
/// ir::Refusal.
std::string add_jacobian(ir::Program& printed, const Resolved& source, const Wish& wish,
                         const transform::ScheduleOptions& options);

/// Makes the tangent at that key begin by computing the Jacobian, and stop if the two disagree.
void verify_jacobian_in(ir::Program& printed, const std::string& tangent, const Resolved& source,
                        const Wish& wish, const transform::ScheduleOptions& options);

/// A main program that calls `f_j` on made-up data, and writes the matrix.
Example jacobian_example(const Derived& jacobian, bool changed_default_kinds);

} // namespace ebbtide::driver
