// Arrays that are freed only to be allocated again.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Where a loop, or a routine that it calls, frees a Fortran array and allocates it again, as `old = new`
/// does to the components of a record, has it keep the array if the bounds stay. Iterations then leave no new
/// storage behind, and so can be replayed. Needs: spread_members.
void reuse_allocations(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
