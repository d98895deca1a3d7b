// Looks for two threads that do reach one element, by trying numbers.
#pragma once

#include "analysis/accesses.h"

namespace ebbtide::transform::cuda {

/// Whether `a` and `b` meet, in different iterations of their outermost loop, for each of several unlike
/// choices of the integers that come from outside it. `at_zero` are those that count blocks or other threads
/// from 0.
bool meet_for_any_sizes(const analysis::Access& a, const analysis::Access& b, const ir::VarSet& at_zero);

} // namespace ebbtide::transform::cuda
