// Where a system has installed headers and modules.
#pragma once

#include <string>
#include <vector>

namespace ebbtide::frontend {

/// The folders that these wildcard patterns name, in the order of the patterns.
std::vector<std::string> folders_matching(std::initializer_list<const char*> patterns);

} // namespace ebbtide::frontend
