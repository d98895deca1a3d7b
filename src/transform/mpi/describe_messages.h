// Tells the analyses what each call of MPI does.
#pragma once

#include "transform/derive/request.h"

namespace ebbtide::transform {

/// Gives each call that the head reaches, and that the table knows, a routine of its own with a
/// Communication. Needs: spread_members.
void describe_messages(ir::Program& program, const Request& request);

} // namespace ebbtide::transform
