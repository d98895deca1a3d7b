// The derivative of each operation, for tangent and adjoint alike.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// `weight` times the partial derivative of `node` with respect to its operand. At a kink it takes the
/// side that docs/derivatives.md lists. Needs: analysis::passes_derivative; no Select.
ir::Expr times_partial(const ir::Expr& node, std::size_t operand, const ir::Expr& weight);

} // namespace ebbtide::transform
