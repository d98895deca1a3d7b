// Lets a routine run several times on the same data.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::sparse {

/// Has `head` put back all that it changes of its caller's, but for derivatives. Throws ir::Refusal.
void restore_state(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform::sparse
