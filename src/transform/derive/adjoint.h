// Reverse mode.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// The adjoint of the head, with a parameter for each shadow in `given`. Each callee `g` that carries a
/// derivative is added to the program as `g_fwd` and `g_bwd`, with a tape as their last parameter. Needs:
/// prepared routines, as driver/passes.cpp makes them. Its outer arrays are left to protect_arguments.
DerivedHead derive_adjoint(Derivation& derivation, const Request& request, const Context& given,
                           Shadows& shadows);

} // namespace ebbtide::transform
