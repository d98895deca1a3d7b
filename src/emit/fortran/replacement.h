// A user's Fortran file, with what the derivatives add to its modules.
#pragma once

#include "emit/fortran/procedure.h"

namespace ebbtide::emit::fortran {

/// Text for the end of a module's specification part, and for the end of the module.
struct Additions {
    std::string declarations;
    std::string procedures;
};

/// By module. Once all procedures are written, `context` has what they need of the modules: slot types,
/// `target` and `public`. Those are added here. Nothing, if the file needs no additions.
std::optional<OutputFile> replacement_of(const ir::SourceFile& file,
                                         const std::map<std::string, Additions>& additions,
                                         std::vector<ir::Insertion> insertions, Context& context);

} // namespace ebbtide::emit::fortran
