// Splits straight code into what is done once, and what follows for each direction.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// The innermost loop around some code.
struct Surroundings {
    const ir::VarSet* changing = nullptr; ///< Its index and all that it writes; null outside loops.
    bool disjoint = false;                ///< See Parallelism.
    /// The first phase of many iterations runs before the second phase of any.
    bool is_fissioned = false;
};

struct Phases {
    ir::Block uniform;
    ir::Block varying;
    /// New scalars, through which the second phase gets what is costly, or is overwritten in the first.
    ir::VarSet handed_on;
};

/// Whether it has only assignments of numbers, and branches of those.
bool is_straight(const ir::Stmt& stmt);

/// A quotient by a uniform value becomes a product with its reciprocal. Needs: straight statements.
Phases split_phases(const ir::Block& code, const Surroundings& around);

} // namespace ebbtide::transform
