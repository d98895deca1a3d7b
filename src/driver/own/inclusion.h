// How a generated file takes in a routine of the user's.
#pragma once

#include "driver/own/staleness.h"

namespace ebbtide::driver {

/// What stands in the routine's place in a file of `dir`: an include line, or where none can name the user's
/// file, a copy of `text`.
std::string inclusion_of(const Owned& owned, const std::string& text, const Path& dir);

/// Puts that in the place of each routine that is generated, and lists it in the manifest.
/// Needs: `bundle` as the edition was found in it.
void include_owned(Bundle& bundle, const std::vector<Standing>& standings, const Path& dir);

/// The content of `dir`, changed so that it compiles anywhere, with the user's files as they are now.
/// Throws ir::Refusal.
Bundle detached(Bundle bundle);

} // namespace ebbtide::driver
