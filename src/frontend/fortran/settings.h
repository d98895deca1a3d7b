// gfortran's flags and file suffixes, as settings for Flang.
#pragma once

#include "frontend/fortran/flang/analyse.h"
#include "frontend/frontend.h"

namespace ebbtide::frontend::fortran {

struct Settings {
    std::vector<InputFile> files;
    Dialect dialect;
    std::vector<std::string> library_folders; ///< Where gfortran's `.mod` files are looked for, in order.
};

/// Ignores flags that do not change what the source means. Throws ir::Refusal for one that does so in a
/// way that Flang cannot follow.
Settings settings_for(const Sources& sources);

/// Makes the directives of OpenACC, or else those of OpenMP, comments. Returns false if `text`, which is the
/// file as Flang has scanned it, has neither.
bool ignore_directives(InputFile& file, std::string_view text);

} // namespace ebbtide::frontend::fortran
