// The counters of loops that data may end.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::sparse {

/// In `if (c) done = true; else k++; if (done) exit`, moves `k++` behind the branch, if nothing reads `k`
/// after the loop. Its value then no longer depends on the branch. Needs: remove_jumps.
void count_on_every_path(ir::Program& program);

} // namespace ebbtide::transform::sparse
