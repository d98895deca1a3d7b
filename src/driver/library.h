// Compiles the originals and DIR's files into one shared library.
#pragma once

#include "driver/manifest.h"

namespace ebbtide::driver {

/// The content of a DIR.
struct Bundle {
    Manifest manifest;
    std::map<std::string, std::string> texts; ///< By name, headers included.
};

enum class Purpose {
    Use,  ///< As fast as this machine allows, and with every symbol defined.
    Check ///< Quick to compile. Routines that are never called may be missing.
};

/// Works in `scratch` alone, and returns the library's path there. Honours CC, FC, CFLAGS, FFLAGS and
/// LDFLAGS. Throws ir::Refusal with the compiler's words.
Path build_library(const Bundle& bundle, const std::vector<std::string>& link_flags, Purpose purpose,
                   const Path& scratch);

} // namespace ebbtide::driver
