// Branches that keep some ranks from a loop.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::mpi {

/// Whether a branch in `routine` or in a caller may do so: it tests the rank or a communicator that some
/// ranks lack, or its other arm passes messages of its own.
bool is_for_some_ranks(const ir::Program& program, const ir::Routine& routine, const ir::Stmt& loop);

} // namespace ebbtide::transform::mpi
