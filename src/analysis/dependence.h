// Whether two iterations of a loop can reach the same element.
#pragma once

#include "analysis/accesses.h"

namespace ebbtide::analysis {

/// The accesses in `loop` to what its iterations share: not to `privates`, nor to loop indices.
std::vector<Access> shared_accesses(const ir::Program& program, const ir::Stmt& loop);

/// Whether `a` in one iteration of their outermost loop and `b` in another may reach the same element.
/// Both are accesses to one variable; `outside` is what holds at that loop. Iterations that are at most
/// `reach` apart do not count.
bool may_meet(const Access& a, const Access& b, const Facts& outside, const Polynomial& reach = 0);

enum class Clash {
    Order, ///< The result would depend on the order of the iterations.
    Race,  ///< Two accumulations, which may be reordered but not made at the same time.
};

struct Conflicts {
    ir::VarSet variables;
    /// If not empty, the answer holds only where these are all at least 0: that a row is no longer than
    /// the stride between rows, for example. They can be evaluated just before the loop.
    std::vector<Polynomial> assumptions;
};

/// The variables on which iterations may clash, given the shared accesses of a loop and its `disjoint`.
Conflicts find_conflicts(bool disjoint, const std::vector<Access>& accesses, Clash clash,
                         const Facts& outside, const Polynomial& reach = 0);

/// The run-time test of some assumptions.
ir::Expr all_nonnegative(const std::vector<Polynomial>& assumptions);

} // namespace ebbtide::analysis
