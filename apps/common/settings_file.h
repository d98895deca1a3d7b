#pragma once

#include "common/options.h"

namespace apps {

/// Sets the options of `command` from a TOML file: first from the keys at the top, which may belong to any of
/// `commands`, and then from the table of its name. Paths are relative to the file.
void read_settings_file(const std::filesystem::path& path, const Command& command,
                        const std::vector<Command>& commands);

} // namespace apps
