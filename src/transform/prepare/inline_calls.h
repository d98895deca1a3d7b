// Inlining of the routines that a loop's analysis must see through.
#pragma once

#include "ir/ir.h"

#include <functional>

namespace ebbtide::transform {

/// Gives a value in place of an Address to every Reference scalar that its routine never writes.
void pass_unwritten_scalars_by_value(ir::Program& program);

/// In all that `head` reaches, inlines routines that set their caller's pointers, index arithmetic, and
/// small routines that are called inside loops. The rest stay routines.
void inline_small_routines(ir::Program& program, const std::string& head);

/// Inlines the calls in `caller` that `wanted` picks, and those that this exposes, where that is possible.
/// Returns whether any call went.
bool inline_calls(const ir::Program& program, ir::Routine& caller,
                  const std::function<bool(const ir::Stmt& call)>& wanted);

} // namespace ebbtide::transform
