// Checkpoints that directives ask for, and MPI's requests.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// The checkpointed loops and pieces below `head` at whose start or end, or between whose steps, a request
/// may be open. A replay could neither post it again nor wait for it. Needs: describe_messages.
std::set<const ir::Stmt*> checkpoints_across_requests(const ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
