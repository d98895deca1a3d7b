// What the head's derivative promises about the caller's arrays on entry and on return.
#pragma once

#include "ir/ir.h"
#include "ir/runtime.h"

namespace ebbtide::transform {

/// Treats the elements of `var` that the routine reaches as `mode` says, on entry and on return: all of them
/// if the extent is declared, else a region that analysis finds, else each as it is first touched.
/// Needs: no Return. Throws ir::Refusal if a callee reaches it in a way that cannot be followed.
void protect(const ir::Program& program, ir::Routine& routine, const ir::Var& var, ir::JournalMode mode);

} // namespace ebbtide::transform
