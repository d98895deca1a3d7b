// Declarations are evaluated on entry, before anything can be taken from a tape. So a bound that the reverse
// half of a routine cannot evaluate again is given out by the forward half, and handed back by the caller.
#pragma once

#include "ir/build.h"
#include "transform/derive/availability.h"

namespace ebbtide::transform {

class LostShapes {
public:
    /// `own` are the effects of the routine's body.
    LostShapes(const ir::Routine& routine, const analysis::Effects& own, Losses losses);

    /// A new parameter for each such bound.
    const std::vector<ir::Var>& extents() const { return extents_; }
    /// Sets them.
    ir::Block measuring() const;
    /// A copy of the reverse half that is declared by them.
    ir::Routine with_extents(ir::Routine reverse) const;

private:
    bool is_lost(const ir::Expr& bound) const;

    Losses losses_;
    ir::Language language_;
    std::vector<ir::Var> extents_;
    std::map<ir::Expr, ir::Var, ir::ByStructure> extent_for_;
};

} // namespace ebbtide::transform
