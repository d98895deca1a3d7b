// Turns jumps into branches, which can be reversed.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Gives: no Return, Cycle or Labelled, and an Exit only as `if (test) exit`, last in the body of its loop.
/// A construct that only computes integers keeps the jumps that stay inside it.
/// Needs: no loop index that is read after its loop.
void remove_jumps(ir::Routine& routine);

/// The test of the `if (test) exit` that ends the loop's body, or null.
ir::Expr trailing_exit_test(const ir::Stmt& loop);

} // namespace ebbtide::transform
