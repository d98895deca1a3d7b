// Names as messages and remarks show them.
#pragma once

#include <string>

namespace ebbtide::ir {

inline std::string in_quotes(const std::string& name) { return "'" + name + "'"; }

} // namespace ebbtide::ir
