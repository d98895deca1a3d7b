// Stand-ins for routines without source, which say what depends on what.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::sparse {

/// Adds a routine with the callee's parameters whose outputs depend on at least the inputs that the callee's
/// do, and returns its key. Throws ir::Refusal if that cannot be told.
std::string model_of(ir::Program& program, const ir::Stmt& call);

} // namespace ebbtide::transform::sparse
