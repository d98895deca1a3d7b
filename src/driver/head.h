// From the names on the command line to a routine and its variables.
#pragma once

#include "driver/options.h"

#include <functional>

namespace ebbtide::driver {

/// Moves the lists of Tapenade's `f(y)/(x,k)` into `of` and `wrt`. Throws UsageError.
Wish expand_head(Wish wish);

struct Resolved {
    const ir::Program* program = nullptr; ///< The one that holds the head.
    transform::Request request;

    const ir::Routine& head() const { return program->routines.at(request.head); }
};

/// Throws ir::Refusal with every name that is unknown, ambiguous or unfit.
Resolved resolve(const std::vector<ir::Program>& programs, const Wish& wish);

/// Whether a statement of `head`, or of anything that it calls, passes `test`.
bool reaches_stmt(const ir::Program& program, const std::string& head,
                  const std::function<bool(const ir::Stmt&)>& test);
/// The parameters of `head`, then the globals that it reaches, by name.
std::vector<ir::Var> interface_of(const ir::Program& program, const std::string& head);
/// The one of `variables` that the user means by `name`, `module::name` or a path to a member, which need not
/// be among them; `flag` is where they wrote it. Throws ir::Refusal.
ir::Var find_variable(const ir::Routine& head, const std::vector<ir::Var>& variables, const std::string& name,
                      const std::string& flag);
/// Whether it stands for a function whose result, an array or a record, has become its last argument.
bool returns_through_argument(const ir::Routine& routine);
/// The function's name for such a one, and otherwise its own.
std::string users_name(const ir::Routine& routine);
/// `f_b(n, x, xb)`, as its caller writes it.
std::string heading_of(const ir::Routine& routine);
/// A function's result goes by the function's name.
std::string name_for_user(const ir::Routine& head, const ir::Var& var);

} // namespace ebbtide::driver
