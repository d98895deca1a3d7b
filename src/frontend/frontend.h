// Reads the user's files into IR. Only the readers under this folder include LLVM's headers.
#pragma once

#include "ir/ir.h"

#include <optional>

namespace ebbtide::frontend {

struct Sources {
    std::vector<std::string> files;
    /// The user's compile flags, one word each: `-Idir`, `-DNAME=1`, `-fdefault-real-8`.
    std::vector<std::string> flags;
    /// By file: flags that come before those, from `compile_commands.json`. Their paths are absolute.
    std::map<std::string, std::vector<std::string>> own_flags;
    /// The heads as the user wrote them, so that a template such as `f<double>` can be instantiated.
    std::vector<std::string> heads;
    /// What --passive names, so that such a method of C++ stays a call.
    std::vector<std::string> passive;
};

/// Each gives every routine that the files define, and an External one for each that they only call.
/// A construct that cannot be lowered is noted in its routine's `unsupported`, since it matters only if a
/// derivative reaches it. Throws ir::Refusal with all syntax and semantic errors.
ir::Program read_c(const Sources& sources);
ir::Program read_fortran(const Sources& sources);

} // namespace ebbtide::frontend
