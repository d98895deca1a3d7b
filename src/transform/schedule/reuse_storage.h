// Iterations that might have run at once have storage of their own. Those that run in turn can share it.
#pragma once

#include "analysis/effects.h"

namespace ebbtide::transform {

/// Moves the allocation of private pooled arrays of one size, and the closing of private tapes, out of each
/// independent loop that has no threads. Such a loop is no longer `independent`. Needs: the ladder is done.
/// Leaves the `privates` of the loops around it to be completed.
void reuse_private_storage(ir::Block& block, const analysis::EffectAnalysis& effects);

} // namespace ebbtide::transform
