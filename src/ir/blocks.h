// Blocks made without copying.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {

/// `{std::move(stmt)}` would copy the statement and all inside it, since an initialiser list is constant.
inline Block as_block(Stmt stmt) {
    Block block;
    block.push_back(std::move(stmt));
    return block;
}

} // namespace ebbtide::ir
