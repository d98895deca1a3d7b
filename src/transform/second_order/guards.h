// Generated code skips work where a weight is zero. The weight's own derivative need not be zero there: at
// the minimum of a sum of squares every seed is zero, and the Hessian is not. So those tests must go.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Whether its name is that of a derivative, or of a part of one.
bool is_named_as_derivative(const ir::Routine& routine);

/// Rewrites the guards of `derivative` and of its parts so that they change no value, and act only where a
/// result would be NaN. `source` may hold its original. Throws ir::Refusal for a test that it cannot rewrite.
void open_guards(ir::Program& program, const ir::Program& source, const std::string& derivative);

} // namespace ebbtide::transform
