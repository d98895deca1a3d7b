// Forward mode.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// The tangent of the head, with a parameter for each shadow in `given`; those of its callees are added to
/// the program. Needs: prepared routines, as driver/passes.cpp makes them. Its outer arrays are left to
/// protect_arguments.
DerivedHead derive_tangent(Derivation& derivation, const Request& request, const Context& given,
                           Shadows& shadows);

} // namespace ebbtide::transform
