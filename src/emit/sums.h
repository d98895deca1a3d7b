// GCC 12 miscompiles a loop that adds to one sum several times, with terms that are not in storage order, as
// in `s += a[2*i + 1]; s += a[2*i]` (its bug 110381). Reversed code is full of those.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit {

/// In loops that the compiler may vectorise unasked, adds up an iteration's terms before they join their sum.
void add_once_per_iteration(ir::Routine& routine);

} // namespace ebbtide::emit
