// The statements that can stand in the place of one call.
#pragma once

#include "ir/ir.h"

#include <optional>

namespace ebbtide::transform {

struct ExpandedCall {
    ir::Block body;
    ir::VarSet own_arrays; ///< Each execution of the body has these to itself.
};

/// Nothing if an argument is laid out too differently from its parameter.
std::optional<ExpandedCall> expand_call(const ir::Routine& callee, const ir::Stmt& call);

} // namespace ebbtide::transform
