// From the user's files to a Tree.
#pragma once

#include "frontend/fortran/settings.h"

namespace ebbtide::frontend::fortran {

/// Throws ir::Refusal with all errors. If one of `heads` is in these files, only if some cannot be confined
/// to procedures: see confine_errors.
std::unique_ptr<Tree> parse(Settings settings, const std::vector<std::string>& heads);

} // namespace ebbtide::frontend::fortran
