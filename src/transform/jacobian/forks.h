// The branches and loop exits that real data decide. A pattern must hold whichever way they go.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::sparse {

/// What the integers alone tell of a test. Both are true where the data decide.
struct Outcomes {
    ir::Expr may_hold, may_fail;
};

struct Fork {
    Outcomes test; ///< Of an If or a While.
    Outcomes exit; ///< Of the `if (...) exit` that ends a loop's body, or null.
    /// Set by slicing. Of an If, the scalars that the first arm assigns and the second needs as they were; of
    /// a loop, what one round hands to the next. Neither has derivatives.
    ir::VarSet carried;
};

/// By the label of the If or loop.
using Forks = std::map<int, Fork>;

/// Labels each If that any real decides, and each loop that `inputs` may end. A loop that other reals end, as
/// a time loop is, runs as it does. Missing a fork loses no entry: the pattern is then found again whenever
/// it goes the other way.
Forks find_forks(ir::Program& program, const std::string& head, const ir::VarSet& inputs);

/// The same for all variables that may share elements.
inline std::int64_t storage_key(const ir::Var& var) {
    return var->alias_class != 0 ? 4 * std::int64_t{var->alias_class} + 1 : 4 * std::int64_t{var->id};
}

} // namespace ebbtide::transform::sparse
