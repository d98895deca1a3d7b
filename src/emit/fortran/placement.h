// Decides in which program unit each generated Fortran routine stands.
#pragma once

#include "emit/fortran/accessors.h"
#include "emit/fortran/procedure.h"

namespace ebbtide::emit::fortran {

/// A routine goes into the module of its original; a helper of an external one, into `helpers`. If the
/// original is in a submodule, or the routine needs a module that may use its own, then only its interface
/// does, and its body goes into a new submodule. Private routines of the user's are then called through
/// wrappers. Gives the keys, callees first.
std::vector<std::string> place_routines(const std::string& helpers, Accessors& accessors, Context& context);
/// Those that are heads, or are called from outside their unit.
std::set<std::string> exported_routines(const std::vector<std::string>& keys, const Context& context);

} // namespace ebbtide::emit::fortran
