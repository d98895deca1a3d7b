// Takes over the user's own routines, so that they are scheduled and printed as a derivative is.
#pragma once

#include "transform/derive/request.h"

namespace ebbtide::transform {

/// Before `prepare`: inlines the short routines of loops that the head calls, so that their loops can fuse.
void inline_for_fusion(ir::Program& program, const std::string& head);

/// Makes the head a public Generated routine, `f_cuda`, and returns its new key.
std::string adopt_head(ir::Program& program, const std::string& head, ir::Target target);

/// Makes private Generated routines of the user's that must not run as they stand: those with raised loops,
/// and in a port or on a device all that have parallel loops. Needs: mark_parallel_loops.
void adopt_callees(ir::Program& program, const std::string& head, const Request& request);

void name_after(ir::Target target, ir::Routine& routine);

} // namespace ebbtide::transform
