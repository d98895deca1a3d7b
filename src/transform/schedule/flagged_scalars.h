// Scalars that every path sets, although only the flag of a removed jump shows it.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// After `done = false; ... { k = i; done = true } ... if (!done) k = n`, liveness takes the earlier value of
/// `k` to survive, which would order the loops around it. This sets such a scalar to 0 beside the flag.
void preset_flagged_scalars(ir::Block& block);

} // namespace ebbtide::transform
