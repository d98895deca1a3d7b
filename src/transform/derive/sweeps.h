// Puts a block's forward and reverse code together, with what must be saved in between.
#pragma once

#include "ir/ir.h"

#include <functional>

namespace ebbtide::transform {

/// A piece of the forward sweep with its part of the reverse sweep. The sets hold restorable variables only.
struct Step {
    ir::Block forward;
    ir::Block reverse;
    ir::VarSet needs;        ///< By `reverse`, with the values that they have after `forward`.
    ir::VarSet overwrites;   ///< By `forward`; `reverse` may spoil them too.
    ir::VarSet reads;        ///< By `forward`, before it assigns them.
    ir::VarSet defines;      ///< Assigned by `forward` for certain, and not read before.
    bool repeatable = false; ///< `forward` is one assignment that the reverse sweep may run again.
};
using Steps = std::vector<Step>;

/// Gives the statement that saves a variable, and the one that brings it back.
using Saver = std::function<std::pair<ir::Stmt, ir::Stmt>(const ir::Var&)>;

/// What happens, at the end of a block, to the variables that it assigned and its reverse still needs.
enum class Ending {
    Open,      ///< They are left to whoever overwrites them next.
    Branch,    ///< Those that the block defines are recomputed or saved.
    Iteration, ///< The same, and the block then runs again.
    Closed     ///< All are recomputed or saved: nothing of the block's survives.
};

/// The steps as one. A variable is saved where it is overwritten while its value is needed.
Step assemble(Steps steps, Ending ending, const Saver& save);

} // namespace ebbtide::transform
