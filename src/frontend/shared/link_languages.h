// Joins the C and the Fortran of one program, as the linker would.
#pragma once

#include "ir/ir.h"

namespace ebbtide::frontend {

/// Calls of an External routine go to the routine of the other language that has its symbol: by `bind(c)`, or
/// by gfortran's trailing underscore. If their arguments are not all plain numbers and arrays that agree, it
/// stays External, and `unsupported` says why. A derivative through a global that both name is refused.
/// Fortran routines with a body keep their keys; so do C's, except that a clash makes `f` into `file.c:f`.
ir::Program link_languages(ir::Program c, ir::Program fortran);

} // namespace ebbtide::frontend
