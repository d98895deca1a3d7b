// The attributes that Fortran wants declared, and that only the whole program shows.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit::fortran {

/// But for `strided`, these hold roots: what is done to a member is done to its root.
struct Attributes {
    ir::VarSet strided; ///< Pointers whose elements may lie apart.
    /// Pointed at, aliased, or changed by the runtime behind the compiler's back.
    ir::VarSet targets;
    ir::VarSet pointed_at; ///< Those of `targets` that must be declared so, even in a module of the user's.
    ir::VarSet changed;    ///< Parameters that may be written or rebound, here or in a callee.

    /// Of the last part of its name.
    bool is_contiguous(const ir::Var& var) const;
};

/// Which pointers count as contiguous.
enum class Contiguity {
    Declared, ///< Those that the compiler can be told so: locals.
    Actual    ///< Also dummy arguments and inner handles, where all that they can be given is.
};

/// Of the variables of the routines that have these `keys`.
Attributes find_attributes(const ir::Program& program, const std::vector<std::string>& keys,
                           Contiguity contiguity = Contiguity::Declared);
/// The root of this Address, unless it is a target already or a pointer leads to the storage.
ir::Var lacks_target(const ir::Expr& address);

} // namespace ebbtide::emit::fortran
