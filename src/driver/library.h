// Compiles the originals and DIR's files, and links them into a shared library or a program.
#pragma once

#include "driver/manifest.h"

namespace ebbtide::driver {

/// The content of a DIR.
struct Bundle {
    Manifest manifest;
    std::map<std::string, std::string> texts; ///< By name, headers included.
};

enum class Purpose {
    Use,   ///< As fast as this machine allows, and with every symbol defined.
    Check, ///< Quick to compile, and only what is reached. What is never used may be missing.
    Time   ///< The same, but as fast as for Use.
};

/// Works in `scratch` alone, and returns the library's path there. Honours CC, CXX, FC, CFLAGS, CXXFLAGS,
/// FFLAGS and LDFLAGS. For a check it exports only `ebbtide_check_*`. Throws ir::Refusal with the compiler's
/// words.
Path build_library(const Bundle& bundle, const std::vector<std::string>& link_flags, Purpose purpose,
                   const Path& scratch);

/// May change the preprocessed text of a C or C++ file, and tells whether it did.
using Rewrite = std::function<bool(std::string& text)>;

struct ProgramPlan {
    std::optional<std::size_t> main; ///< The unit that starts it. If not given, only one may be able to.
    std::vector<std::string> link_flags;
    Purpose purpose = Purpose::Check;
    /// A symbol, and the name of the generated routine that it stands for.
    std::map<std::string, std::string> aliases;
    Rewrite rewrite;
    /// The user's files that are built as for a check, whatever the purpose, and so come from its cache.
    std::set<std::string> untimed;
};

/// Likewise for a program. Its symbols have fixed addresses.
Path build_program(const Bundle& bundle, const ProgramPlan& plan, const Path& scratch);

/// The missing symbol over which a check's code has stopped, if its output names one.
std::optional<std::string> missing_symbol_in(const std::string& output);

} // namespace ebbtide::driver
