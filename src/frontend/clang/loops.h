#pragma once

#include "ir/ir.h"

namespace ebbtide::frontend::c {

/// Makes a For of each loop whose trip count is known on entry, and a plain While of every other.
/// Needs: loops as lowering leaves them, which is a While with a label whose `otherwise` holds its step.
/// A Cycle leads to that step. Gives valid IR.
void count_loops(ir::Program& program);

} // namespace ebbtide::frontend::c
