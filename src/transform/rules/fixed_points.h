// Which loops the user says iterate to a steady state: docs/steady-states.md.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Sets `directive` on each loop that follows `$AD FP-LOOP` in its file, or that a flag such as
/// `solver.f90:88 u,v adj_reduction=1e-8` names; the flag goes before the comment. Throws ir::Refusal with
/// all faults. Needs: the programs as the front ends leave them.
void mark_fixed_points(std::vector<ir::Program>& programs, const std::vector<std::string>& flags);

} // namespace ebbtide::transform
