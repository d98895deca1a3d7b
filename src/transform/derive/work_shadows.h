// Shadows that Ebbtide allocates for arrays of the head's caller.
#pragma once

#include "transform/derive/derivation.h"
#include "transform/derive/extents.h"

namespace ebbtide::transform {

/// Code around the head's derivative.
struct Frame {
    ir::Block entry;
    ir::Block turn; ///< Between the sweeps of an adjoint.
    ir::Block exit;
    ir::Block release;        ///< After `exit`.
    bool needs_scope = false; ///< `release` leaves some blocks for the runtime to find.
};

/// The elements that the head reaches under this name or an alias, all of which exist, in terms of its entry.
std::optional<Extent> reached_extent(const ir::Program& program, const ir::Routine& head,
                                     const ir::Var& array, ir::Block& entry);

/// Gives `copy`, which is the Address of a handle, zeroed rows like those of `extent`.
void allocate_like(const Extent& extent, const ir::Expr& copy, bool is_moved, Frame& frame);

/// Gives the shadow of a C array zeros without end. False if it has several rows, behind pointers.
bool reserve_work_shadow(const ir::Program& program, const ir::Var& array, bool is_moved, Shadows& shadows,
                         Frame& frame);

/// Allocates the zeroed shadow of an array that is in neither `wrt` nor `of`. Where none is declared, its
/// extent is that of the head's accesses.
void add_work_shadow(Derivation& derivation, const ir::Routine& head, const ir::Var& array, bool is_moved,
                     Shadows& shadows, Frame& frame);

} // namespace ebbtide::transform
