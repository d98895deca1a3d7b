// From the user's files to programs that are ready for their heads to be resolved.
#pragma once

#include "driver/options.h"

namespace ebbtide::driver {

/// Reads the files, applies the user's annotations, and spreads the members that the heads reach.
/// Throws ir::Refusal if a head of `wishes` is not found; one of `earlier` is left for `resolve` to refuse.
/// Needs: expand_head.
std::vector<ir::Program> load_programs(const Input& input, const std::vector<Wish>& wishes,
                                       const std::vector<Wish>& earlier = {});

} // namespace ebbtide::driver
