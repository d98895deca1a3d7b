// Calls that give one array twice.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Sends `g(u, u)` to a copy of `g` that has one parameter for both. Dependence analysis then sees the
/// subscripts on one array, and other calls of `g` are not taken to overlap.
void merge_repeated_arguments(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
