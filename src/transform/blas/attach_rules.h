// Gives calls of BLAS and LAPACK their derivatives.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Sends each call of a routine of blas/table.h that has neither source nor rule, in the routines that
/// `heads` reach, through a Generated routine that has one. A call whose arguments do not fit is left alone.
void attach_blas_rules(ir::Program& program, const std::vector<std::string>& heads);

} // namespace ebbtide::transform
