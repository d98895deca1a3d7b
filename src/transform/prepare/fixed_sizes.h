// Reallocations that never happen.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Assigning a `std::vector` reallocates it if the sizes differ. Where a loop starts with equal sizes and
/// keeps them so, this removes the tests and the assignments of sizes, which leaves the loop with fixed
/// storage. Needs and keeps: what `prepare` gives.
void fix_unchanging_sizes(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
