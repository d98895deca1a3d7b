// The passes that decide how loops run.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

struct ScheduleOptions {
    long grain = 4096;       ///< The fewest iterations that are worth a thread.
    bool for_device = false; ///< Gives each point of a nest a thread of its own, as far as it can.
    bool interleaves = true; ///< If not, interleave_nests can do it later.
};

/// Sets `independent` on each For whose iterations dependence analysis or the user's directive shows to be
/// so, completes its `privates`, and clears the flag where a scalar or a side effect forbids it. A loop that
/// is independent only under a run-time test becomes an If of two versions. Any other gets a `remark` that
/// says what orders it.
/// Needs: `alias_class` and `disjoint` from annotate_aliases; no index that is read after its loop.
void mark_parallel_loops(ir::Program& program);

/// Fuses, climbs the ladder and sets `threads` and `simd` in every Generated routine, so that no two
/// threads write one element and the bits do not depend on their number. Each loop nest's `remark` names
/// its rung. Needs: `independent`, `disjoint` and `privates`, as mark_parallel_loops leaves them.
void schedule_loops(ir::Program& program, const ScheduleOptions& options);

/// The last step of schedule_loops, for a pass that needs the nests as they are before it.
void interleave_nests(ir::Program& program, const ScheduleOptions& options);

} // namespace ebbtide::transform
