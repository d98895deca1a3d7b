// The part of an array that a call by rule is given.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// Its expressions have their meaning just before the call.
struct Window {
    ir::Expr argument;
    std::size_t first = 0; ///< The subscripts before this select an inner handle, and are fixed.
    std::vector<ir::Dimension>
        box; ///< For the rest. It lies within the array, and may hold more than is given.
    /// Whether the callee is given the element of the box with these subscripts. Empty if that is not known.
    std::function<ir::Expr(const std::vector<ir::Expr>&)> is_given;

    /// The argument's own element.
    ir::Expr element(const std::vector<ir::Expr>& subscripts) const;
    /// A pooled array, not yet allocated, for the box.
    ir::Var stand_in(const std::string& suffix) const;
    /// The argument, with `stand_in` for its array.
    ir::Expr passed(const ir::Var& stand_in) const;
};

/// Whether the argument is one number. A C pointer does not tell, but what it is given may.
bool is_single(const ir::Program& program, const ir::Stmt& call, std::size_t position);

/// Of the Address at `position`. Refuses it, and gives nothing, if its extent cannot be told.
std::optional<Window> window_of(Derivation& derivation, const ir::Routine& caller, const ir::Stmt& call,
                                std::size_t position);

/// The arguments for the members that `derived`, the tangent or adjoint of a rule, uses of its records.
/// `given` are those for its own parameters.
std::vector<ir::Expr> member_arguments(Derivation& derivation, const ir::Stmt& call,
                                       const ir::Routine& derived, const std::vector<ir::Expr>& given);

/// What a rule's derivative `parameter` gets for the passive argument at `position`: nothing if it is
/// optional, and otherwise zeros, which `before` sets up and `after` frees.
ir::Expr zeros_for(Derivation& derivation, const ir::Routine& caller, const ir::Stmt& call,
                   std::size_t position, const ir::Var& parameter, ir::Block& before, ir::Block& after);

} // namespace ebbtide::transform
