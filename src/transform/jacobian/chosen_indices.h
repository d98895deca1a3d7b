// Subscripts that data choose among a few, as in `q[u > 0 ? i - 1 : i]`.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::sparse {

/// Turns each such choice into a branch, and copies the statements that use an integer, flag or pointer which
/// a fork sets into its arms. Each arm then knows its own subscripts.
void branch_on_chosen_indices(ir::Program& program, const std::string& head, const ir::VarSet& inputs);

} // namespace ebbtide::transform::sparse
