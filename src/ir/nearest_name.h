// For messages that ask "did you mean".
#pragma once

#include <string>
#include <vector>

namespace ebbtide::ir {

/// The candidate that the fewest edits turn `name` into, in either case; empty if there is none.
std::string nearest_name(const std::string& name, const std::vector<std::string>& candidates);

} // namespace ebbtide::ir
