// Variables whose contents never outlive an iteration, where liveness alone cannot tell.
#pragma once

#include "ir/ir.h"

namespace ebbtide::analysis {

/// For each For of `routine` that has any: the small local arrays, local handles, and scalars set by calls
/// that every iteration defines before it uses them, and that nothing reads after the loop.
std::map<const ir::Stmt*, ir::VarSet> find_scratch(const ir::Program& program, const ir::Routine& routine);

} // namespace ebbtide::analysis
