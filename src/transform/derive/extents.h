// Loops over all the rows and elements of an array, through its inner handles.
#pragma once

#include "ir/members.h"
#include "transform/derive/request.h"

namespace ebbtide::transform {

/// Outermost first.
std::vector<ir::Level> levels_of(const ir::Var& var);

/// Whether the bounds are declared, or can be asked for at run time.
bool can_measure(const ir::Var& var, const ir::Level& level, ir::Language language);
bool can_measure(const ir::Var& var, ir::Language language);

/// Replaces the bounds by scalars that `code` sets.
void freeze(std::vector<ir::Dimension>& box, ir::Block& code);

/// The shape of `var`, as it is where the code that is made here runs.
struct Extent {
    using Subscripts = std::vector<ir::Expr>;

    ir::Var var;
    std::vector<ir::Dimension> known; ///< If not empty, these stand for all its bounds.
    bool names_var = true;            ///< If not, no handle is tested: `known` is empty where one was null.

    std::vector<ir::Dimension> bounds(const ir::Level& level, const Subscripts& row) const;
    /// Runs `body` for each choice of the subscripts before `level` for which that level exists.
    ir::Block each_row(const ir::Level& level, const std::function<ir::Block(const Subscripts&)>& body) const;
    ir::Block each_element(ir::Language language,
                           const std::function<ir::Stmt(const Subscripts&)>& body) const;
    /// The subscripts in `other` of the element that lies as far from its lower bounds.
    Subscripts in(const ir::Var& other, const Subscripts& subscripts) const;
};

} // namespace ebbtide::transform
