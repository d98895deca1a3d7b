// Scalars that a loop sets only if an option is on.
#pragma once

#include "analysis/effects.h"

namespace ebbtide::transform {

/// After `s = 0`, `if (moving) s = a(i)` in a loop lets the value of `s` outlive an iteration. If `s` is
/// always set in these two ways, and `moving` never changes, this adds `else s = 0`.
void complete_switched_scalars(ir::Block& body, const analysis::EffectAnalysis& effects);

} // namespace ebbtide::transform
