// Reverse mode.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// The adjoint of the head, with the contract's signature. Each callee `g` that carries a derivative is added
/// to the program as `g_fwd` and `g_bwd`, with a tape as their last parameter.
/// Needs: prepared routines, as driver/passes.cpp makes them. Its outer arrays are left to protect_arguments.
ir::Routine derive_adjoint(Derivation& derivation, const Request& request, Shadows& shadows);

} // namespace ebbtide::transform
