// Calls of MPI.
#pragma once

#include "frontend/clang/lower.h"

namespace ebbtide::frontend::c {

/// Their buffers may have any type, so each call gets a routine that fits it. Returns false, having done
/// nothing, for any other call.
bool lower_message_call(Lowering& l, const Node& call, const Expr& target, Block& out);

} // namespace ebbtide::frontend::c
