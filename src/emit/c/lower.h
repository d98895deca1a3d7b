// Rewrites a routine into the forms that C and its OpenMP have.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit::c {

/// Does hoist_from_selects too.
/// Gives: arrays whose subscripts start at 0; flat pointers in place of local handles of a higher rank, and
/// of parameters whose shapes C cannot declare; a constant step in each `threads` or `simd` loop.
void lower_to_c(ir::Routine& routine, bool is_cxx = false);

} // namespace ebbtide::emit::c
