// Brings a program into the form that derivation needs, and cleans up after it.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Runs the passes of this folder on all that `head` reaches. Gives: no jumps but those that end a loop's
/// body, no Select of reals, subscripts in terms of loop indices, pooled local arrays, `alias_class` and
/// `disjoint`.
void prepare(ir::Program& program, const std::string& head);

/// Merges assignments, shares costly values and removes dead code in the Generated routines.
void tidy(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
