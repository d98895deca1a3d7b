// Questions about calls that pass messages. Needs: transform::describe_messages.
#pragma once

#include "ir/communication.h"

#include <functional>

namespace ebbtide::analysis {

/// Null unless the statement calls MPI, or the runtime in its place.
const ir::Communication* communication_of(const ir::Program& program, const ir::Stmt& stmt);

using CommunicationTest = std::function<bool(const ir::Communication&)>;

/// Whether the code, or a routine that it reaches, makes such a call.
bool reaches_communication(const ir::Program& program, const ir::Block& code, const CommunicationTest& test);
bool reaches_communication(const ir::Program& program, const ir::Stmt& stmt, const CommunicationTest& test);

/// Whether other ranks take part in it.
bool involves_other_ranks(const ir::Communication& call);

/// Whether another statement depends on it, here or on another rank, through more than variables. Any other
/// call may be dropped if its results are not needed, since all ranks drop it alike.
bool has_counterpart(const ir::Communication& call);

/// The `reach` of a buffer, in terms of the call's arguments.
ir::Expr reach_at(const ir::Routine& callee, const ir::Stmt& call, const ir::Communication::Buffer& buffer);

/// The real variables behind the buffers that the call sends, or receives into.
ir::VarSet sent_reals(const ir::Stmt& stmt, const ir::Communication& call);
ir::VarSet received_reals(const ir::Stmt& stmt, const ir::Communication& call);

} // namespace ebbtide::analysis
