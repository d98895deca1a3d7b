// Pointers that generated code keeps on a tape. One comes back under the name with which it went.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Without the digits that printers add to settle a clash.
std::string without_number(const std::string& name);
/// The handle that the statement pushes or pops, or null.
ir::Var handle_on_tape(const ir::Stmt& stmt);
std::string name_on_tape(const ir::Var& handle);

/// Follows each pop of a pointer with bindings, under Mark::Never, to all that it may have pointed at when it
/// was pushed, even in another routine. So no analysis needs to follow a tape.
void bind_popped_pointers(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
