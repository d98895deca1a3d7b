// The IR repeats for members what the language does to their owners unasked. None of that is printed.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit {

/// Removes the parameters that have an owner, their arguments, and implied statements with the loops and
/// tests that held nothing else.
void drop_implied(ir::Program& program);

} // namespace ebbtide::emit
