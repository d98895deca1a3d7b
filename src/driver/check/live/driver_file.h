// --driver: a set-up program of the user's.
#pragma once

#include "driver/library.h"

namespace ebbtide::driver {

/// Returns its place among the units. It gets `flags` unless it is one of them already. A source file that it
/// includes, to reach a private head, is compiled only there. Throws ir::Refusal.
std::size_t add_driver_file(Bundle& bundle, const std::string& path, const std::vector<std::string>& flags);

} // namespace ebbtide::driver
