// Fortran code that gives the derivative of a structure the shape of the structure.
#pragma once

#include "ir/ir.h"

namespace ebbtide::driver {

/// Allocates handle `target` with the bounds and the dynamic type of the array, handle or scalar `model`.
/// Both are Addresses. `target` may have one more dimension, a unit, if `model` is a scalar.
ir::Stmt allocate_like(const ir::Expr& target, const ir::Expr& model);

/// Allocates, in `derivative`, each handle on the way to `members` of `primal` that is allocated or
/// associated there. Needs: `derivative` itself has the bounds of `primal`, after any leading unit dimension.
ir::Block allocate_members(const ir::Var& primal, const ir::Var& derivative,
                           const std::vector<ir::Var>& members);

} // namespace ebbtide::driver
