// The caller's derivative of a record, on its way through the generated routines.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// A member of an array of records is no array that a callee or a pointer could take. Where `head` hands on
/// such a member of one of `structures`, the receiver becomes the same member of a record of its own.
/// Throws ir::Refusal for a pointer that must also reach other storage, or that comes back from a tape.
void pass_structures(ir::Program& program, const std::string& head, ir::VarSet structures);

/// Puts the members among the parameters of each Generated routine, and their arguments, after the others.
void move_members_last(ir::Program& program);

} // namespace ebbtide::transform
