// Conditional expressions as branches.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Turns each real Select whose value flows into an assignment or an argument into an If, so that the
/// derivative, like the original, evaluates nothing of the arm that is not taken.
void split_selects(ir::Routine& routine);

} // namespace ebbtide::transform
