// The parts of lowering for what stays as text, what was refused before lowering, and complex numbers.
#pragma once

#include "frontend/fortran/lowering.h"

namespace ebbtide::frontend::fortran {

// opaque.cpp

/// A call, kept as text, of a procedure that has no source. A subroutine's value is empty.
Value opaque_call(Context& context, const Node& call);
/// Records the reason that a `RejectedStmt` holds.
void lower_rejected(Context& context, const Node& statement);

// jumps.cpp

ir::Block jump_to(Context& context, std::uint64_t label);

// complex/lower.cpp

/// An operation or intrinsic function that takes or gives a complex number; nothing for any other expression.
std::optional<Value> lower_with_complex(Context& context, const Node& expr);
/// Returns false, having done nothing, if neither side is complex.
bool lower_complex_assignment(Context& context, const Node& assignment);
/// As assignment converts between complex and other numbers; any other `value` is returned as it is.
Value converted(Context& context, const Value& value, const DataType& to);

} // namespace ebbtide::frontend::fortran
