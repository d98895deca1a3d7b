#pragma once

#include "frontend/clang/syntax.h"

namespace ebbtide::frontend::cxx {

bool is_cxx_file(const std::string& path);

struct File {
    std::string path;
    std::vector<std::string> flags; ///< For Clang.
};

/// Gives the files as C, one unit each. Only the `heads`, the functions with C's linkage and what they call
/// have their bodies; with no heads, all do. After an error, the units have nothing but `errors`.
std::vector<std::unique_ptr<c::Unit>> read_as_c(const std::vector<File>& files,
                                                const std::vector<std::string>& heads,
                                                const std::vector<std::string>& passive);

} // namespace ebbtide::frontend::cxx
