// Makes a derivative report its time and storage for each loop of the source. docs/explain.md has the report.
#pragma once

#include "transform/derive/request.h"

namespace ebbtide::transform {

/// Adds calls of the runtime's profiler to `head` and its helpers, and changes no loop's order or arithmetic.
/// Needs: accounts; no later pass but printing.
void add_profile(ir::Program& program, const std::string& head, Mode mode);

} // namespace ebbtide::transform
