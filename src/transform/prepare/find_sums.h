// Sums that are not written with `+=`.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Makes an accumulating assignment of `s = s + a - b` in a loop that does nothing else with the scalar `s`.
/// The terms are then added in another order, as they are in any parallel sum.
void find_sums(ir::Routine& routine);

} // namespace ebbtide::transform
