// How long variables live.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {

/// Storage for make_variable, which release_variables can find.
Var new_variable(Variable properties);

/// Counting owners cannot free a variable that reaches itself: by a bound that queries it, a record type that
/// points at its own kind, or its COMMON block. This empties every variable, which frees those. It runs when
/// the program ends. Needs: no IR that is still wanted.
void release_variables();

} // namespace ebbtide::ir
