// What must be saved for the steps of a loop to run again.
#pragma once

#include "transform/derive/loop_storage.h"
#include "transform/derive/saved_state.h"

namespace ebbtide::transform {

/// The handles of a group are set before the contents that they reach.
struct StateGroup {
    Transfer contents, handles;

    Transfer whole() const;
};

/// Steps are replayed in place, so all that they read must be put back first, and all that the program can
/// see must be put right afterwards. Each group is written for the tape `LoopState::tape`.
struct LoopState {
    ir::Var tape;
    StateGroup checkpoint; ///< What steps overwrite and need.
    StateGroup
        fixed; ///< What they only read, and later code overwrites; and handles as the loop leaves them.
    StateGroup present; ///< What the program can see of both.

    ir::Block entry;    ///< Before the loop: finds the bounds that these use.
    ir::Block holding;  ///< After each step: tells the runtime of what the step may have left allocated.
    ir::VarSet carried; ///< Every variable that a replay takes from outside.
    /// Arrays of unknown extent, which the runtime saves as they are touched: for their writes, and their
    /// reads.
    ir::VarSet journalled_writes, journalled_reads;
};

/// It may help to inline the routine that holds the loop.
struct LostStorage : ir::Refusal {
    using Refusal::Refusal;
};

/// `again` is the replay of a step of `loop`, and `live_out` what the step's reverse needs from it. `handle`
/// is the runtime's loop. Throws ir::Refusal if something cannot be saved.
LoopState find_loop_state(const ReversedRoutine& routine, const Availability& available, const ir::Stmt& loop,
                          const ir::Block& again, const ir::VarSet& live_out, const ir::Var& handle);

} // namespace ebbtide::transform
