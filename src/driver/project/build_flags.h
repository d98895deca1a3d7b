// Tells the flags that change what a source means from those that only steer a compiler.
#pragma once

#include "driver/files.h"

#include <vector>

namespace ebbtide::driver {

/// Of a `command` that compiles `file` in `folder`: one word each, in GCC's spelling, with absolute paths.
std::vector<std::string> meaningful_flags(const std::vector<std::string>& command, const Path& file,
                                          const Path& folder);

/// Optimisation, debugging and warnings, which Ebbtide chooses for itself.
bool is_idle_flag(const std::string& flag);

} // namespace ebbtide::driver
