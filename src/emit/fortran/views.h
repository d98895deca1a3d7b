// Some storage cannot be named where a derivative stands: a private variable or component of another module,
// and a component that only an extension of the declared type has. A local pointer stands for it.
#pragma once

#include "emit/fortran/accessors.h"

namespace ebbtide::emit::fortran {

/// Sets those pointers ahead of the statements that need them, and outside loops where it can. An argument
/// that needs `select type` goes through a pointer too.
void view_hidden_storage(ir::Program& program, const std::string& key, Accessors& accessors);

} // namespace ebbtide::emit::fortran
