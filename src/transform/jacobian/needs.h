// Which statements of a tangent are needed for one purpose, through all its routines.
#pragma once

#include "transform/jacobian/forks.h"

namespace ebbtide::transform::sparse {

enum class Goal {
    Derivatives, ///< Their values.
    Sets,        ///< Only which derivatives each is computed from.
    Notes        ///< The calls of ebbtide_note.
};

struct RoutineNeeds {
    ir::VarSet on_entry;  ///< The parameters and globals whose values it reads.
    ir::VarSet on_return; ///< Those whose values some caller goes on to read, and its result.
    ir::VarSet named;
    bool is_essential = false; ///< A call of it is needed, whatever is read afterwards.
    bool is_fragile = false;   ///< It cannot run where the original would not.
};

struct Needs {
    std::set<const ir::Stmt*> statements;
    std::set<const ir::Stmt*>
        whole_calls; ///< Those that call the routine as it is, not what is needed of it.
    std::map<std::string, RoutineNeeds> routines;
    std::vector<ir::Diagnostic> warnings;
};

/// No side effect is needed, but for messages and what leads up to a stop. Erases the forks whose way must be
/// known, such as those that choose a later subscript. `whole` names routines that are not looked into.
/// Throws ir::Refusal for an input that could not be had again.
Needs find_needs(const ir::Program& program, const std::string& head, Goal goal, Forks& forks,
                 const std::set<std::string>& whole = {});

} // namespace ebbtide::transform::sparse
