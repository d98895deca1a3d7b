// The user's files and flags, and their way into IR.
#pragma once

#include "driver/options.h"

#include <optional>

namespace ebbtide::driver {

std::optional<ir::Language> language_of(const std::string& path);
bool is_cxx(const std::string& path);
/// Whether it is one of gfortran's that C compilers do not take.
bool is_fortran_flag(const std::string& flag);
/// Those of the user's compile flags that mean something in `language`.
std::vector<std::string> flags_for(ir::Language language, const std::vector<std::string>& flags);
/// Those that mean something for this file, which tells C from C++ too.
std::vector<std::string> flags_for_file(const std::string& path, const std::vector<std::string>& flags);
/// Adds -cpp if a Fortran file has directives that its suffix would not have preprocessed, so that the reader
/// and the compiler see the same text.
std::vector<std::string> with_implied_flags(const std::vector<std::string>& files,
                                            std::vector<std::string> flags);
bool changes_default_kinds(const std::vector<std::string>& flags);
bool changes_default_kinds(const Input& input);
std::vector<std::string> own_flags_of(const Input& input, const std::string& path);

/// One program, in which the languages are linked. Throws ir::Refusal with every fault of every file.
std::vector<ir::Program> read_sources(const Input& input, const std::vector<std::string>& heads);

} // namespace ebbtide::driver
