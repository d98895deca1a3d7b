// Work arrays that each thread allocates for itself.
#pragma once

#include "ir/ir.h"

namespace ebbtide::frontend {

/// The IR knows iterations, not threads. So where an independent loop's private handle is allocated outside
/// that loop, each iteration gets an allocation of its own, with the same bounds.
void allocate_in_iterations(ir::Program& program);

} // namespace ebbtide::frontend
