// C's tables of rows, such as `double **a`. Their rows often lie in one block, which code then reaches
// through the first, as `memset(a[0], 0, bytes)` does.
#pragma once

#include "transform/derive/extents.h"

namespace ebbtide::transform {

/// Whether its last two dimensions are such a table and a row.
bool is_row_table(const ir::Var& array);

/// Adds code to `entry` that makes the known box of a table one whose rows do not overlap: a row that runs on
/// into the next is cut, and the rows that it reached are added. Where that cannot be done, the code stops.
void part_rows(Extent& extent, ir::Block& entry);

/// Points the rows of `table`, the Address of a handle with the first of these bounds, into one zeroed block.
ir::Block allocate_rows(const ir::Expr& table, const ir::Dimension& rows, const ir::Dimension& row);

} // namespace ebbtide::transform
