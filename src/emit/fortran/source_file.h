// Just enough reading of a user's Fortran file to tell where an addition is safe.
#pragma once

#include "emit/languages.h"
#include "emit/writer.h"

namespace ebbtide::emit::fortran {

struct SourceStatement {
    std::string text; ///< In lower case and on one line, without its label, comments, and what strings hold.
    int first_line = 0;
    int last_line = 0;
    bool starts_line = true; ///< False after a semicolon.
};

/// A declaration without its initial values and what stands in brackets, where names are only used.
std::string entities_in(const std::string& declaration);
std::vector<SourceStatement> statements_of(const Job& job, const ir::SourceFile& file);
inline Form form_of(const ir::SourceFile& file) {
    return file.fixed_form ? Form::FixedFortran : Form::FreeFortran;
}
ir::Position line_in(const ir::SourceFile& file, int line);
/// The submodule of `module` in which this position lies, or else `module`.
std::string unit_of(const ir::Program& program, const std::string& module, const ir::Position& position);
/// Null if the text of that module or submodule was not given.
const ir::ModuleLayout* layout_of(const ir::Program& program, const std::string& module);

} // namespace ebbtide::emit::fortran
