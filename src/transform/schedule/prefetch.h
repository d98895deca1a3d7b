// Asks early for what the forward sweep stored.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// An array that comes back from the tape left the cache long ago, and the processor's own prefetcher loses
/// track of it among the many short rows of a stencil. This puts a Runtime::Prefetch before each row of a
/// threaded nest that reads one point by point. Needs: a finished schedule for the CPU, since other passes
/// take the calls for side effects.
void prefetch_stored_arrays(ir::Program& program);

} // namespace ebbtide::transform
