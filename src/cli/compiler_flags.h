// The user's compile flags, among other words.
#pragma once

#include <string>
#include <vector>

namespace ebbtide::cli {

/// Takes the flags that cannot be listed beforehand out of `words`. Gives those that matter, one word each.
std::vector<std::string> take_compiler_flags(std::vector<std::string>& words);

} // namespace ebbtide::cli
