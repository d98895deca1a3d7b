// Moves a routine's own arrays into the runtime's pool.
#pragma once

#include "analysis/call_graph.h"

namespace ebbtide::transform {

/// Makes a pooled handle of every local array that is not small and that nothing outside the routine can
/// keep or free: its pages are then touched only once, and it can outlive the forward sweep. One that is
/// allocated in one place is freed right after its last use. Needs: `alias_class`; no jumps.
void pool_local_arrays(ir::Program& program, const std::string& head);

/// The pooled arrays without aliases that one Allocate and one Free in the same block enclose.
ir::VarSet scoped_arrays(const ir::Block& body);

/// The arrays that are passed to a routine that may point a handle at them.
ir::VarSet arrays_given_to_pointers(const analysis::CallFacts& calls, const ir::Block& body);

} // namespace ebbtide::transform
