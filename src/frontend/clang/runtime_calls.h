// Ebbtide's own runtime, as generated code calls it. The calls become the statements that they were printed
// from, so that a derivative can be differentiated again.
#pragma once

#include "frontend/clang/lower.h"

namespace ebbtide::frontend::c {

/// The name under which a function of the pool or of ebbtide_math.h is known to lowering, or empty.
std::string runtime_library_name(const std::string& name);

/// A push, a pop or a service. These two return false if the call is none.
bool lower_runtime_call(Lowering& l, const Node& call, const Expr& target, Block& out);
bool lower_popped_pointer(Lowering& l, const Node& call, const Place& handle, Block& out);

} // namespace ebbtide::frontend::c
