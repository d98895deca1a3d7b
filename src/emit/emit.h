// Prints the Generated routines of a program as C and Fortran files.
#pragma once

#include "ir/ir.h"

#include <functional>

namespace ebbtide::emit {

struct OutputFile {
    std::string name; ///< Without a folder, and unlike that of any other output or of any user's file.
    std::string text;
    ir::Language language = ir::Language::C;
    bool is_header = false;  ///< Included by others, and not compiled.
    bool is_runtime = false; ///< Part of the runtime library: the same text in every project.
    /// The SourceFile::path that this file is compiled instead of, or empty. It holds that file's text, so
    /// it needs the same flags, and that file's folder on the include path. It keeps the extension.
    std::string replaces;
    /// Of a new file: the SourceFile::path that it was made for, and whose flags it needs; or empty.
    std::string beside;
};

struct Options {
    /// Gives the text of a user's file that is to be replaced. If null, the file is read from the disk.
    std::function<std::string(const std::string& path)> read_source;
    /// The files will be compiled with a flag such as -fdefault-real-8, which changes what `1d0` means.
    bool changed_default_kinds = false;
};

/// The derivative files, and those of the runtime that they need. They compile in this order: the runtime's;
/// the user's files in the order of Program::files, each swapped for its replacement; then the others as
/// they are listed. Throws ir::Refusal for what the language cannot express.
std::vector<OutputFile> emit(ir::Program program, const Options& options = {});

} // namespace ebbtide::emit
