// Puts a port in the place of its original.
#pragma once

#include "driver/support/caller.h"

namespace ebbtide::driver {

/// Makes the original call the port, if it is the head's only one and the original's text allows that.
/// Returns what the user calls, in words.
std::string finish_port(const Derived& derived, bool changed_kinds);

} // namespace ebbtide::driver
