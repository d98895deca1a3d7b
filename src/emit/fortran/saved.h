// A saved local is state that a routine and its derivatives must share, and no other routine can name it.
#pragma once

#include "emit/fortran/procedure.h"

namespace ebbtide::emit::fortran {

/// For each routine of `file` whose saved locals generated code uses: a module that holds them, and a BLOCK
/// round its statements that takes them from there. The routine's own declarations are left unused.
std::vector<ir::Insertion> share_saved_locals(const ir::SourceFile& file, Context& context);

} // namespace ebbtide::emit::fortran
