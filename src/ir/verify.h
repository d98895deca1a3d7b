// Checks the invariants that ir.h states, in time linear in the size of the program.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {

/// One line for each fault, naming its routine and statement. Empty if the program is well formed.
std::vector<std::string> verify(const Program& program);

} // namespace ebbtide::ir
