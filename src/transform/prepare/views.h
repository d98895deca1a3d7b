// An array parameter or a pointer as a window on the storage that it stands for.
#pragma once

#include "ir/ir.h"

#include <optional>

namespace ebbtide::transform {

/// The subscripts in the array that `storage` is an Address of, for element `subscripts` of `window`.
/// Nothing if the two are laid out too differently; that does not depend on `subscripts`.
std::optional<std::vector<ir::Expr>> subscripts_through(const ir::Var& window, const ir::Expr& storage,
                                                        const std::vector<ir::Expr>& subscripts);

/// `first + step*(subscript - lower)`, written so that equal bounds cancel.
ir::Expr along(const ir::Expr& first, const ir::Expr& step, const ir::Expr& subscript, const ir::Expr& lower);

/// How many elements an assumed-shape `window` on `storage` has along `dimension`.
ir::Expr extent_through(const ir::Expr& storage, int dimension);

} // namespace ebbtide::transform
