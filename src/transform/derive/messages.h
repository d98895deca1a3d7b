// The derivatives of calls of MPI. The adjoint's are in Reverser::add_message.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// Whether the statement is such a call, and the runtime takes its place.
bool carries_message(const Derivation& derivation, const ir::Stmt& stmt, const ShadowPlan& plan);

/// Refuses such a call if it carries a derivative that cannot pass.
void check_message(Derivation& derivation, const ir::Stmt& call, const ShadowPlan& plan);

ir::Block message_tangent(Derivation& derivation, const ir::Stmt& call, Shadows& shadows);

} // namespace ebbtide::transform
