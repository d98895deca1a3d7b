// Reads Clang's JSON compilation database, as CMake, Meson and Bear write it.
#pragma once

#include "driver/files.h"

#include <vector>

namespace ebbtide::driver {

struct CompileCommand {
    Path file; ///< Absolute.
    /// Those that change what the file means, one word each, in GCC's spelling and with absolute paths.
    std::vector<std::string> flags;
};

/// `path` is the file or its folder. Gives the entries for C, C++ and Fortran sources, in their order.
/// Throws ir::Refusal.
std::vector<CompileCommand> read_compile_commands(const Path& path);

} // namespace ebbtide::driver
