// The attributes that Fortran wants declared, and that only the whole program shows.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit::fortran {

struct Attributes {
    ir::VarSet strided; ///< Pointers whose elements may lie apart.
    /// Pointed at, aliased, or changed by the runtime behind the compiler's back.
    ir::VarSet targets;
    ir::VarSet changed; ///< Parameters that may be written or rebound, here or in a callee.

    bool is_contiguous(const ir::Var& var) const { return !var->assumed_shape && !strided.contains(var); }
};

/// Of the variables of the routines that have these `keys`.
Attributes find_attributes(const ir::Program& program, const std::vector<std::string>& keys);

} // namespace ebbtide::emit::fortran
