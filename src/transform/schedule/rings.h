// Work arrays of interleaved nests, in the space of a few rows for each block.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Where pipeline_nests has interleaved all the nests that use a pooled array, a row lives for a few steps
/// only. Such rows take turns in a ring, which stays in the cache; those that a seam needs keep their own
/// places. That pays where elements are wide, as with several directions. Comes right after schedule_loops.
void fold_rows_into_rings(ir::Program& program);

} // namespace ebbtide::transform
