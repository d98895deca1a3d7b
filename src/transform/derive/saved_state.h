// Whole variables on a tape.
#pragma once

#include "transform/derive/extents.h"

namespace ebbtide::transform {

/// Code that puts values on a tape, and code that takes them off again.
struct Transfer {
    ir::Block push;
    ir::Block pop;

    /// `later` is pushed after these, and so popped before them.
    void add(Transfer later);
};

/// Whether its elements are numbers, or objects whose bytes are all there is to them.
bool can_transfer(const ir::Var& var, ir::Language language);
/// Whether `can_measure`, and the declaration is to be believed, which `x(1)` is not.
bool has_true_extent(const ir::Var& var, ir::Language language);

/// A scalar, or all the elements of an array. Its handles must be the same at both ends.
Transfer transfer_elements(const ir::Var& tape, const Extent& extent, ir::Language language);
/// The elements that lie between two corners of `box` in memory. Only the slowest dimension may lack a bound.
Transfer transfer_run(const ir::Var& tape, const ir::Var& array, const std::vector<ir::Dimension>& box);
/// An allocatable by value: it is allocated or freed as needed.
Transfer transfer_allocation(const ir::Var& tape, const ir::Var& var, ir::Language language);

/// Runs `visit` on the Address of a variable's own handle; for a member, on that in each element of its
/// owner.
ir::Block for_each_handle(const ir::Var& var, ir::Language language,
                          const std::function<ir::Block(const ir::Expr&)>& visit);
/// Where those handles point. `place` maps each to the one that is saved, such as its shadow.
Transfer transfer_handles(const ir::Var& tape, const ir::Var& var, ir::Language language,
                          const std::function<ir::Expr(const ir::Expr&)>& place = std::identity());

/// Whether it is a C array of pointers whose own extent is declared.
bool has_fixed_table(const ir::Var& var);
/// The pointers of such a table, or what `place` makes of their Addresses.
Transfer transfer_rows(const ir::Var& tape, const ir::Var& var,
                       const std::function<ir::Expr(const ir::Expr&)>& place);

} // namespace ebbtide::transform
