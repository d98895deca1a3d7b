// Whether what a handle points at on entry matters.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// False only if the routine always sets the global or parameter before it reaches elements through it.
bool uses_entry_storage(const ir::Program& program, const std::string& key, const ir::Var& handle);

} // namespace ebbtide::transform
