// The statements of a finished derivative that take memory, and what for.
#pragma once

#include "ir/account.h"
#include "transform/derive/request.h"

namespace ebbtide::transform {

enum class Holding {
    Tape,       ///< Until the reverse sweep pops it.
    Array,      ///< Until the reverse sweep frees it.
    Checkpoint, ///< Only when a time loop takes one.
    SetAside,   ///< Only if a time loop replays steps.
    Log,        ///< Input that a replay cannot read again.
    Work,       ///< Given back within the sweep that takes it.
    Boundary    ///< For the whole call: copies of the caller's arrays, and derivatives of work arrays.
};

/// What one execution takes: `unit` bytes times each of `extents`, of which a negative one counts as 0.
struct Store {
    Holding holding = Holding::Work;
    ir::Expr what;         ///< The value, or the Address of the array.
    std::int64_t unit = 0; ///< 0 if only the compiler or the run can tell.
    std::vector<ir::Expr> extents;
};

using Stores = std::map<const ir::Stmt*, Store>;

/// Needs: accounts.
Stores find_stores(const ir::Routine& routine, Mode mode);

/// Whether it is the loop that runs steps again from a checkpoint.
bool replays_steps(const ir::Stmt& stmt);

/// The generated routines that `head` reaches and that were derived from the user's, callees first.
std::vector<std::string> derived_routines(const ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
