// Calls from one language into the other.
#pragma once

#include "emit/languages.h"

namespace ebbtide::emit {

/// Gives each such call an External routine of the caller's language, with the callee's symbol as its
/// `binding`. A generated callee gets external linkage, and in Fortran `bind(c)`. Needs the final names.
void declare_foreign_callees(Job& job);

} // namespace ebbtide::emit
