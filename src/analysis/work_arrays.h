// Allocated arrays that a loop uses as scratch space.
#pragma once

#include "analysis/effects.h"

namespace ebbtide::analysis {

/// For each For of `routine` that has any: the local pooled arrays that every iteration overwrites whole
/// before it reads them, and whose contents nothing reads after the loop. With the bounds that they were
/// allocated with, which mean the same in the loop.
using WorkArrays = ir::VarMap<std::vector<ir::Dimension>>;
std::map<const ir::Stmt*, WorkArrays> find_work_arrays(const ir::Program& program, const ir::Routine& routine,
                                                       const EffectAnalysis& effects);

/// Whether `code` reads nothing of `array` but what it has just assigned, in sweeps over exactly `bounds`.
bool defines_first(const ir::Program& program, const ir::Block& code, const ir::Var& array,
                   const std::vector<ir::Dimension>& bounds);

} // namespace ebbtide::analysis
