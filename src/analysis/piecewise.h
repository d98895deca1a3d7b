// Subscripts that clamp or wrap around, as boundary conditions do.
#pragma once

#include "analysis/accesses.h"

namespace ebbtide::analysis {

/// Accesses with plainer subscripts that together reach at least what `access` does: one for each arm of a
/// selection, a minimum or a maximum, and a sweep that may not happen over the range of a remainder.
std::vector<Access> affine_pieces(const Access& access);

} // namespace ebbtide::analysis
