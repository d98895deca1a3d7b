// gfortran multiplies every subscript of a pointer by an element size that it learns only at run time, and
// cannot vectorise a descriptor that is read under a condition. A dummy argument has neither fault.
#pragma once

#include "emit/fortran/attributes.h"
#include "emit/names.h"

namespace ebbtide::emit::fortran {

/// Moves each loop nest of these routines whose `simd` loops would suffer into a private routine of its own,
/// and adds that to `program`. Its arrays have explicit shapes, and it takes the scalars that it only reads
/// by value.
void outline_kernels(ir::Program& program, const std::vector<std::string>& keys, Names& routine_names);

/// What the `simd` loops in `nest`, itself included, read only under some condition.
ir::VarSet read_conditionally(const ir::Stmt& nest);

} // namespace ebbtide::emit::fortran
