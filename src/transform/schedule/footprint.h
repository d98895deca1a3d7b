// Code that finds out at run time which elements the iterations of a loop will add to.
#pragma once

#include "transform/schedule/nest.h"

namespace ebbtide::transform {

/// Two scalars, for the least and the greatest subscript of some increments along one dimension.
struct Span {
    ir::Var array;
    ir::Var low, high;
};

struct Footprint {
    std::vector<Span> spans; ///< Those of one array are adjacent, and lie along the same dimension.
    /// Stands for the loop's body. Widens the spans to what one iteration adds to, and otherwise sets only
    /// the loop's privates.
    ir::Block body;
};

/// Nothing if the subscripts of `arrays` depend on what the independent loop itself stores in shared
/// memory, pops or gets from a call, or if they do not move with its index.
std::optional<Footprint> footprint_of(const ir::Stmt& loop, const ir::VarSet& arrays, const Site& site);

} // namespace ebbtide::transform
