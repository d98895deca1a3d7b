// Puts the statements that differ between the directions into loops over them.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Afterwards the value of a varying variable is used only within a direction loop, and a scalar that lives
/// within one iteration of those no longer counts as varying. `tables` is from mark_varying.
/// Throws ir::Refusal.
void add_direction_loops(const ir::Program& program, ir::Routine& routine, int directions,
                         const ir::VarSet& tables);

} // namespace ebbtide::transform
