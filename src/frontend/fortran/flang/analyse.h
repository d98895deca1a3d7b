// Runs Flang.
#pragma once

#include "frontend/fortran/tree.h"

namespace ebbtide::frontend::fortran {

struct InputFile {
    std::string path;
    bool fixed_form = false;
    bool preprocessed = false;
};

struct Settings {
    std::vector<InputFile> files;
    std::vector<std::string> include_folders;
    std::vector<std::pair<std::string, std::optional<std::string>>> macros; ///< No value undefines.
    int fixed_columns = 72;
    int integer_kind = 4, real_kind = 4, double_kind = 8;
    std::vector<std::string> features; ///< Flang's names of language features to enable.
    std::string module_folder;         ///< Receives `.mod` files.
};

/// Parses and analyses the files as one program. If there are `errors`, nothing else is filled.
void analyse(const Settings& settings, Tree& tree);

} // namespace ebbtide::frontend::fortran
