// Cuts a program down to what is needed of it.
#pragma once

#include "transform/jacobian/needs.h"

namespace ebbtide::transform::sparse {

struct Slice {
    /// It shares variables with its source. The head keeps its key and parameters; the others lose those that
    /// they do not need, and become private Generated routines.
    ir::Program program;
    /// What each of those routines reads on entry, by its key.
    std::map<std::string, ir::VarSet> on_entry;
};

/// `suffix` ends the names of the routines.
Slice slice(const ir::Program& program, const std::string& head, const Needs& needs,
            const std::string& suffix);

/// Gives each Generated routine variables of its own, and drops the routines that `head` does not reach.
void detach(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform::sparse
