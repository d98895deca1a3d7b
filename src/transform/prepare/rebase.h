// Accesses through a window, where members, inner handles or pointers to scalars are involved.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Whether `window` on `storage` is a matter for `rebased`, rather than for subscripts_through.
bool is_structured(const ir::Var& window, const ir::Expr& storage);

/// `node`, which names a parameter or pointer that stands for the Address `storage`, in terms of that
/// storage. Null if the two are laid out too differently.
ir::Expr rebased(const ir::Expr& node, const ir::Expr& storage);

} // namespace ebbtide::transform
