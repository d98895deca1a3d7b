// Which values differ from one direction to the next. All others are uniform.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// The subscripts of the directions: from 1 in Fortran, and from 0 in C.
ir::Dimension direction_range(int directions, ir::Language language);

/// Runs `body` for one direction at a time. Until it is widened, its derivatives stand for that direction's.
ir::Stmt for_each_direction(const ir::Dimension& range, ir::Block body);
bool is_direction_loop(const ir::Stmt& stmt);

bool is_varying(const ir::Var& var);
/// Whether the node itself, its operands aside, has a value for each direction.
bool reads_direction(const ir::Expr& node);
bool is_varying(const ir::Expr& expr);
/// Whether the statement's own test or bounds vary.
bool has_varying_control(const ir::Stmt& stmt);

/// Sets `holds_derivative` on all that later passes have made for derivatives, such as partial sums. Returns
/// the pointers that may point into a structure, and so need a handle for each direction.
/// Throws ir::Refusal where a derivative reaches code that cannot be widened.
ir::VarSet mark_varying(ir::Program& program);

} // namespace ebbtide::transform
