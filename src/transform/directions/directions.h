// Several directions at once. The derivative is made and scheduled for one direction, and then widened: every
// variable that holds a derivative gets the directions as its fastest dimension. docs/directions.md has more.
#pragma once

#include "ir/ir.h"
#include "transform/derive/request.h"

namespace ebbtide::transform {

inline constexpr int most_directions = 1024;

/// The derivative of a structure is one structure for each direction, so a member of unknown extent cannot
/// be passed on as one array. Inlines the calls that would need that. Comes before `prepare`.
void inline_calls_on_members(ir::Program& program, const Request& request);

/// Puts a routine around the derivative of each rule that calls it once for each direction. Comes just before
/// `derive`.
void repeat_rules(ir::Program& program, const Request& request);

/// Widens every Generated routine. Values and partial derivatives are still computed and stored once, and
/// each loop keeps its threads. Throws ir::Refusal. Comes last, since its loops are not for the ladder.
void widen_derivatives(ir::Program& program, int directions);

} // namespace ebbtide::transform
