// From a prepared program to its derivative.
#pragma once

#include "transform/derive/request.h"

namespace ebbtide::transform {

/// Adds the head's derivative and its helpers to `program`, drops what that does not reach, and returns its
/// key. Throws ir::Refusal with every place that cannot be differentiated.
/// Needs: the passes of transform/prepare, annotate_aliases and mark_parallel_loops.
std::string derive(ir::Program& program, const Request& request, std::vector<ir::Diagnostic>& warnings);

} // namespace ebbtide::transform
