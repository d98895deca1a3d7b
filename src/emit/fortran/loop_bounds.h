// gfortran warns of `a(j-1)` in `do j = 1, n` even under `if (j >= 2)`, which is how every rim looks.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit::fortran {

/// Puts a loop's constant bound into a variable where a subscript would be out of bounds at that value.
void name_alarming_bounds(ir::Routine& routine);

} // namespace ebbtide::emit::fortran
