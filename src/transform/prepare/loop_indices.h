// Loop indices that outlive their loops.
#pragma once

#include "analysis/effects.h"

namespace ebbtide::transform {

/// Gives a loop whose index is read afterwards an index of its own, and assigns the old one its final value.
/// Gives: every For has a Local index that is dead after it, and bounds that do not read that index.
void confine_loop_indices(ir::Routine& routine, const analysis::EffectAnalysis& effects);

/// How many iterations the For makes, or a number below 1 if none.
ir::Expr trip_count(const ir::Stmt& loop);

} // namespace ebbtide::transform
