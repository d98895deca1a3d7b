// From a name on the command line to the routine that it means.
#pragma once

#include "driver/head.h"

namespace ebbtide::driver {

/// Fills in the program and the head's key alone. A region or an internal procedure is found in its lifted
/// form once it has one. Throws ir::Refusal.
Resolved find_head(const std::vector<ir::Program>& programs, const std::string& text);

/// Whether `file`, as the user wrote it, means `path`: the same file, or the end of its path.
bool names_file(const std::string& file, const std::string& path);

} // namespace ebbtide::driver
