// Files that Ebbtide wrote, as the input of another derivative.
#pragma once

#include "driver/generate.h"

namespace ebbtide::driver {

/// Whether it holds derivatives that Ebbtide wrote.
bool is_generated_file(const std::string& path);
/// By its name and its folder.
bool is_runtime_file(const std::string& path);

/// A generated file among `input.files` brings the rest of its program, with its flags: the other files of
/// its folder, and the originals that those do not replace. Throws ir::Refusal.
void complete_generated_sources(Input& input);

/// The runtime among the input becomes part of the bundle, so that there is one copy of it.
void adopt_runtime_files(Bundle& bundle, const Input& input);

} // namespace ebbtide::driver
