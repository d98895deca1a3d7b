// What becomes of the storage that a time loop uses.
#pragma once

#include "transform/derive/reverser.h"

namespace ebbtide::transform {

/// Answers from the routine as it was before derivation.
class LoopStorage {
public:
    LoopStorage(const ReversedRoutine& routine, const Availability& available, const ir::Stmt& loop);

    /// Whether the elements that the loop reaches by this name are still there in the reverse sweep.
    bool survives(const ir::Var& var) const;
    /// Whether nothing outside the routine can see them.
    bool is_private(const ir::Var& var) const;
    /// Whether they may lie in the frame of a routine that returns between the sweeps.
    bool is_on_stack(const ir::Var& var) const;
    /// Whether a step may allocate them, or allocate them and not free them again.
    bool is_allocated_by_step(const ir::Var& var) const;
    bool is_left_by_step(const ir::Var& var) const;
    /// Whether the routine uses the variable outside the loop.
    bool is_named_outside(const ir::Var& var) const;
    /// The statement by which every step leaves new storage there, if there is one.
    const ir::Stmt* renewal_of(const ir::Var& var) const;
    /// The bounds that all the storage which a local C pointer can hold was allocated with.
    std::optional<std::vector<ir::Dimension>> allocated_bounds(const ir::Var& pointer) const;

private:
    bool callee_has(const ir::Stmt& call, ir::Kind kind) const;
    void find_allocations(const ir::Block& block, bool is_certain);
    bool is_freed_anywhere(const ir::Var& var) const;

    const ReversedRoutine& routine_;
    const Availability& available_;
    const ir::Stmt& loop_;
    ir::VarSet named_;
    ir::VarMap<std::vector<const ir::Stmt*>> settings_; ///< Of each handle, in the whole routine.
    ir::VarSet freed_;                                  ///< From the loop on.
    ir::VarSet allocated_, left_;
    ir::VarMap<const ir::Stmt*> renewals_;
};

} // namespace ebbtide::transform
