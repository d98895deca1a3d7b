// What routines around a derivative share: how to call it, and how to join the printed program.
#pragma once

#include "driver/head.h"
#include "driver/support/elements.h"

namespace ebbtide::driver {

/// A head and its finished derivative.
struct Derived {
    Resolved source;
    ir::Program& printed;
    std::string key; ///< Of the derivative in `printed`.

    const ir::Routine& head() const { return source.head(); }
    const ir::Routine& derivative() const { return printed.routines.at(key); }
    /// `b` or `d`.
    std::string suffix() const;
};

/// The inputs and outputs by their roots, in the order of their derivatives in the signature.
std::vector<Tree> listed_trees(const Resolved& source);
/// The derivative's parameter for each of those roots.
ir::VarMap<ir::Var> derivative_parameters(const Derived& derived);
/// `primal` gives the argument for a parameter of the head, and `derivative` that for a listed root.
ir::Stmt call_derivative(const Derived& derived, const ir::VarMap<ir::Var>& primal,
                         const ir::VarMap<ir::Var>& derivative);
ir::Expr argument_for(const ir::Var& parameter, const ir::Var& var);

/// A variable like `model` that the user has not declared, and that belongs to nothing.
ir::Var variable_like(const ir::Var& model, const std::string& name, ir::Scope scope);
/// The same as a local that can be given for `parameter`. An array is a handle, which is yet to be allocated.
ir::Var local_like(const ir::Var& model, const std::string& name, const ir::Var& parameter,
                   ir::Language language);

/// An empty public routine that is printed beside `head`.
ir::Routine routine_beside(const ir::Routine& head, const std::string& name);
/// Adds a copy of `routine` with variables of its own, and gives its key. Throws ir::Refusal if the user has
/// a routine of that name.
std::string add_routine(const Derived& derived, const ir::Routine& routine);

/// For each global of `source`, the copy that the routines of `printed` have, if they have one.
ir::VarMap<ir::Var> printed_globals(const ir::Program& printed, const std::vector<ir::Var>& source);

} // namespace ebbtide::driver
