// Removal of what nobody reads.
#pragma once

#include "analysis/effects.h"

namespace ebbtide::transform {

/// Drops the statements that nothing in `live_out` depends on, and arrays that are only allocated and freed.
/// Needs: `alias_class`.
void remove_dead_code(ir::Block& block, const analysis::EffectAnalysis& effects, const ir::VarSet& live_out);

/// The same for `head` and all the Generated routines that it reaches, whose unused parameters go too.
/// Routines that it no longer reaches are dropped. `scratch` names parameters that the caller will not read.
void remove_dead_code(ir::Program& program, const std::string& head, const ir::VarSet& scratch,
                      const analysis::EffectAnalysis* known = nullptr);

/// Whether code that names `variables` may use `var`, as it does through a pointer that it takes from a tape.
bool reaches(const ir::VarSet& variables, const ir::Var& var);

} // namespace ebbtide::transform
