// Compilers turn a Select into branches, and seldom vectorise a loop with a call or a load in a branch.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit {

/// In `simd` loops, computes the maths functions that stand in an arm of a Select before their statement,
/// each once, and likewise the loads that are known to be safe there. No result changes.
void hoist_from_selects(ir::Routine& routine);

} // namespace ebbtide::emit
