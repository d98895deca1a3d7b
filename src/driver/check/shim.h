// Puts the entries of a check among the files that it compiles.
#pragma once

#include "driver/check/problem.h"
#include "driver/library.h"

namespace ebbtide::driver {

/// `bundle` holds `tangent` and `adjoint`, perhaps edited. Throws ir::Refusal.
void add_shim(Bundle& bundle, const Problem& problem, const ir::Routine& tangent, const ir::Routine& adjoint);

} // namespace ebbtide::driver
