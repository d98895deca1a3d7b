// Signed forms of C's unsigned subscripts and sizes, so that dependence analysis can read them.
#pragma once

#include "ir/ir.h"

namespace ebbtide::frontend::c {

/// An I32 or I64 that is equal to `value` whenever that is below 2^63. Sums and products of `size_t` are
/// redone in I64. Those of `unsigned` are too, if they read only constants and `counters`, which are I64
/// loop indices that stay within its range.
ir::Expr as_index(const ir::Expr& value, const ir::VarSet& counters = {});

/// How many elements of `size` bytes there are in `bytes`, without a division where one factor shows it.
ir::Expr elements_in(const ir::Expr& bytes, int size);

} // namespace ebbtide::frontend::c
