// From the files, folders and compilation databases that the user names to the list of sources.
#pragma once

#include "driver/options.h"

namespace ebbtide::driver {

struct Selection {
    std::vector<std::string> databases; ///< Of -p.
    std::vector<std::string> excluded;  ///< Files and folders.
};

/// Puts the sources under each folder in its place among `input.files`, or those of the databases if there
/// are no files, and gives each its own flags. Throws ir::Refusal.
void gather_sources(Input& input, const Selection& selection);

} // namespace ebbtide::driver
