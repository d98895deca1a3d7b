// A SIMD sum clears and adds up all its lanes, which takes longer than a few iterations do.
#pragma once

#include "transform/schedule/nest.h"

namespace ebbtide::transform {

/// Gives each cheap `simd` loop with sums, within two other loops, a plain version for when it is short.
/// `loops_around` counts those of the callers too.
void version_short_sums(ir::Block& block, int loops_around);

} // namespace ebbtide::transform
