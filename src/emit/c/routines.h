// Routines as C functions.
#pragma once

#include "emit/c/expressions.h"

namespace ebbtide::emit::c {

/// Needs a routine as lower_to_c leaves it.
std::string definition(const ir::Routine& routine, bool is_static, File& file);
/// In the file's dialect. With `disjoint`, its arrays are declared not to overlap.
std::string kernel_definition(const ir::Routine& kernel, bool disjoint, File& file);
std::string prototype(const ir::Routine& routine, bool is_static, File& file);
std::string extern_declaration(const ir::Var& global, File& file);

} // namespace ebbtide::emit::c
