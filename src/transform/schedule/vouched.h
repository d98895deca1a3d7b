// What II-LOOP settles that analysis cannot.
#pragma once

#include "analysis/accesses.h"

namespace ebbtide::transform {

/// If the user says that the iterations of `loop` are independent, takes out of its shared `accesses` the
/// arrays of which each iteration may well have its own elements. Tapenade's directive allows work arrays and
/// sums, which threads cannot share, so those stay; and so do arrays that plainly contradict it.
void drop_vouched_accesses(const ir::Stmt& loop, std::vector<analysis::Access>& accesses);

} // namespace ebbtide::transform
