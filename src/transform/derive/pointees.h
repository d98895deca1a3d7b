// What pointers are made to point at. The shadow of such a variable must stay where it is.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

struct Pointees {
    ir::VarSet elements; ///< A handle may come to point at these.
    /// Handles that are themselves reached through another, as `s.u` is by `p->u` after `p = &s`.
    ir::VarSet handles;
};

/// For each routine that `head` reaches, with what its callees do to its variables. Globals count everywhere.
std::map<std::string, Pointees> find_pointees(const ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
