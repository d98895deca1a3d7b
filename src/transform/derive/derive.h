// From a prepared program to its derivative.
#pragma once

#include "transform/derive/request.h"

namespace ebbtide::transform {

/// Adds the head's derivative and its helpers to `program`, drops what that does not reach, and returns its
/// key. Throws ir::Refusal with every place that cannot be differentiated.
/// `stranded` receives the routines that must be inlined for a time loop to keep to `memory`.
/// Needs: the passes of transform/prepare, annotate_aliases and mark_parallel_loops.
std::string derive(ir::Program& program, const Request& request, std::vector<ir::Diagnostic>& warnings,
                   std::set<std::string>* stranded = nullptr);

/// Unless it is there already.
void add_warning(std::vector<ir::Diagnostic>& warnings, const ir::Diagnostic& warning);

} // namespace ebbtide::transform
