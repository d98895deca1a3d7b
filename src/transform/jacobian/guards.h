// Protects code that a pattern routine walks although the original might not run it.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::sparse {

/// `code`, skipped where `expressions` would leave an array, follow a null handle or divide by zero. No run
/// of the original can get there. In a head, the bounds of the parameters are true ones.
ir::Block guarded(ir::Block code, const std::vector<ir::Expr>& expressions, ir::Language language,
                  bool is_head);

} // namespace ebbtide::transform::sparse
