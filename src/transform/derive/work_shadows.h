// Shadows that the caller does not supply.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// Allocates, around the body of `derived`, a zeroed shadow for each active array of the head's caller that
/// is in neither `wrt` nor `of`. Where none is declared, its extent is that of the head's accesses.
void add_work_shadows(Derivation& derivation, const Request& request, Shadows& shadows, ir::Routine& derived);

} // namespace ebbtide::transform
