// Tables of pointers that only list a few arrays, so that one loop can treat them alike.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Replaces a small local table such as `double *f[] = {h, u, v}` by a pointer for each row, and unrolls the
/// loops that choose among them. As rows of one table, the arrays could no longer be told apart anywhere.
/// Needs: no jumps; no loop index that is read after its loop.
void split_pointer_tables(const ir::Program& program, ir::Routine& routine);

} // namespace ebbtide::transform
