// Whether the inner handles of a variable lead to separate elements.
#pragma once

#include "ir/ir.h"

namespace ebbtide::analysis {

/// Sets `rows_may_overlap` in the routines with these keys. Rows that the head is given are taken to be
/// apart, as its arrays are; so are those that are allocated one by one.
void annotate_rows(const ir::Program& program, const std::vector<std::string>& keys);

/// A real variable with `rows_may_overlap` of which `loop` may reach more than one row, or null.
ir::Var mixes_overlapping_rows(const ir::Stmt& loop, const ir::VarSet& written);

} // namespace ebbtide::analysis
