// Ebbtide's own runtime, as generated code calls it. The calls become the statements that they were printed
// from, so that a derivative can be differentiated again.
#pragma once

#include "frontend/fortran/lowering.h"

namespace ebbtide::frontend::fortran {

/// Nothing if the call is not one of those.
std::optional<Value> lower_runtime_call(Context& context, const Node& call, const Symbol& callee);

/// In handles.cpp.
void allocate_pooled(Context& context, const Value& handle, const Bounds& bounds, bool zeroed);

} // namespace ebbtide::frontend::fortran
