// Loops that pass messages, and that all ranks must therefore replay together.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Whether the iterations go from one peer to the next, or do only one side's part. Such a loop of `routine`
/// is no time loop: the other ranks have none like it.
bool goes_over_peers(const ir::Program& program, const ir::Routine& routine, const ir::Stmt& loop);

/// Throws ir::Refusal if the loop has a call of MPI that a replay could neither repeat nor take from a log.
void require_replayable_messages(const ir::Program& program, const ir::Stmt& loop);

/// `ebbtide_mpi_NAME(handle)` if `code` involves other ranks; else nothing.
ir::Block share_if_needed(ir::Program& program, ir::Language language, const ir::Block& code,
                          const std::string& name, const ir::Var& handle);

} // namespace ebbtide::transform
