// gfortran's flags and file suffixes, as settings for Flang.
#pragma once

#include "frontend/fortran/flang/analyse.h"
#include "frontend/frontend.h"

namespace ebbtide::frontend::fortran {

/// Ignores flags that do not change what the source means. Throws ir::Refusal for one that does so in a
/// way that Flang cannot follow.
Settings settings_for(const Sources& sources);

} // namespace ebbtide::frontend::fortran
