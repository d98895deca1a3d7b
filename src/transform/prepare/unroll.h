// Unrolling of the short loops inside kernels.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// The body of a For with constant bounds, once for each value of its index.
ir::Block unrolled(const ir::Stmt& loop);

/// Unrolls inner loops of a few constant iterations, so that a stencil's offsets become constants; and outer
/// ones too, in a routine that has no others. Returns whether it did. Needs: no loop index that is read after
/// its loop.
bool unroll_short_loops(ir::Routine& routine);

/// Replaces each small local array that has only constant subscripts by scalars.
void split_small_arrays(ir::Routine& routine);

/// Whether the variable is a local array of a few elements, which is as cheap as scalars.
bool is_small_array(const ir::Var& var);

} // namespace ebbtide::transform
