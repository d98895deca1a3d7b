// What allocating, freeing, binding and assigning a record do to the members that it has.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// The statements that stand for an Allocate, Free, Bind or Assign of a record.
ir::Block memberwise(const ir::Stmt& stmt, ir::Language language);

} // namespace ebbtide::transform
