// Which loops are worth checkpointing.
#pragma once

#include "transform/derive/reverser.h"

namespace ebbtide::transform {

/// Whether each iteration sweeps an active array anew from what the last one left, and `forward`, the forward
/// sweep of its body, stores more than a few scalars. Checkpoints of any other loop are larger than its tape.
bool is_time_loop(const ReversedRoutine& routine, const ir::Stmt& loop, const ir::Block& forward);

/// Whether the loop stores something, and each iteration starts from the scalars and small arrays of the
/// last: an ODE, say.
bool is_small_recurrence(const ReversedRoutine& routine, const ir::Stmt& loop, const ir::Block& forward);

/// Whether the elements of `array` that an iteration writes are the same each time, and are all written
/// before any is read.
bool is_work_array(const ir::Program& program, ir::Language language, const ir::Stmt& loop,
                   const ir::Var& array);

} // namespace ebbtide::transform
