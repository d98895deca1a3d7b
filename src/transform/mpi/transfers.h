// Buffers that are in use between the start of a transfer and its completion.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Sets `is_asynchronous` on those buffers, and on whatever stands for them in callers and behind pointers.
void mark_asynchronous(ir::Program& program, const std::string& head);

/// Also makes each call that may start or complete a transfer list in `written` the buffers of its routine,
/// so that no pass moves their use across it. Passes that bring new variables call this again.
void mark_transfers(ir::Program& program, const std::string& head);

/// Empties those lists, which printers must not see.
void forget_transfers(ir::Program& program);

/// Stops the program if a Fortran section would be copied: a message would reach the copy after it is gone.
ir::Stmt require_contiguous(const ir::Expr& section, const ir::Position& position);

/// Whether a Fortran compiler may pass a copy, which is gone when the call returns.
bool may_be_copied(const ir::Expr& argument, const ir::Var& parameter, ir::Language language);

} // namespace ebbtide::transform
