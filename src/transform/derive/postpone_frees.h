// Keeps the storage that a head frees until its reverse sweep is over.
#pragma once

#include "transform/derive/request.h"

namespace ebbtide::transform {

/// Takes the statements that only clean up out of the end of the head, and returns them, to be run after the
/// derivative. Steps of a time loop can then be replayed in the storage that they had. Needs: `alias_class`.
ir::Block postpone_frees(ir::Program& program, const Request& request);

} // namespace ebbtide::transform
