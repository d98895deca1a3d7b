// Arrays that each iteration of a loop allocates for the next.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Where every iteration of a serial loop frees a pooled array and moves a new one into its place, has it
/// copy the new one into the old storage instead, if that has the same size. Iterations then leave no storage
/// behind, and so can be replayed. Needs and keeps: what `prepare` gives.
void settle_renewed_arrays(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
