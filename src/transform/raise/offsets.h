// A thread's pointers as offsets, which can be kept across a barrier as any number can.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::cuda {

/// Replaces each local pointer of `thread` that only ever points into one array.
void replace_pointers_by_offsets(ir::Block& thread);

} // namespace ebbtide::transform::cuda
