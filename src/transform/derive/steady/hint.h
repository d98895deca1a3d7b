// Points out loops that iterate to a steady state, and are not marked so.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// Warns of each loop that goes on while the size of a change or residual of `active` variables is above a
/// tolerance.
void hint_at_steady_loops(Derivation& derivation, const ir::Routine& routine, const ir::VarSet& active);

} // namespace ebbtide::transform
