// How many elements each array needs.
#pragma once

#include "driver/check/problem.h"

namespace ebbtide::driver {

/// Sets every slot's bounds: from --extent, from its declaration, or from the accesses.
/// Needs: values for every slot. Throws ir::Refusal.
void find_extents(Problem& problem);

/// Makes the arrays whose extent is a guess larger. Returns false if there are none, or they are too large.
bool grow_guesses(Problem& problem);

/// Where the original itself leaves an array at these inputs, if a short run of the interpreter shows it.
std::optional<ir::Diagnostic> find_overrun(const Problem& problem);

} // namespace ebbtide::driver
