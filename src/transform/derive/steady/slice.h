// The part of a fixed-point loop's body on which derivatives depend.
#pragma once

#include "analysis/liveness.h"
#include "transform/prepare/steady_loops.h"

namespace ebbtide::transform {

/// Drops from `stages` what neither `results` nor a further iteration needs, at the end or at any way out.
/// Output goes with it, unless it is in a callee that is needed. Returns the variables that one iteration
/// then reads from the one before.
ir::VarSet slice_iteration(Stages& stages, const ir::VarSet& results, const ir::Program& program,
                           const analysis::EffectAnalysis& effects);

/// A block that runs `body` any number of times, for analyses.
ir::Block repeatedly(ir::Block body);

} // namespace ebbtide::transform
