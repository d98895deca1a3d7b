// Stand-ins for the tangents of rules that cannot be read to the end, such as those of BLAS.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::sparse {

/// Gives each such tangent a body in which an output's derivative is the sum of all that it may depend on.
/// That is every input, but for the vector operations and general products of BLAS. One whose extents are not
/// declared is left as it is. Changes no variable.
void model_unreadable_rules(ir::Program& program);

} // namespace ebbtide::transform::sparse
