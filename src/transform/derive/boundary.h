// Where the head's derivative meets its caller: the signature, and a shadow for each array that it is given.
//
// A derivative that the caller supplies is used where it lies, if it can be. If the head moves the array, or
// if it is a member that callees could not take as an array, the work is done on a copy.
#pragma once

#include "transform/derive/work_shadows.h"

namespace ebbtide::transform {

class Boundary {
public:
    Boundary(Derivation& derivation, const Request& request);

    /// All of `wrt` and `of`.
    const Context& context() const { return context_; }
    /// Those whose shadows are the caller's own variables.
    const Context& given() const { return given_; }
    /// Whether the head may allocate, free or redirect it.
    bool moves(const ir::Var& var) const;

    /// The whole derivative, with the signature that docs/derivatives.md describes.
    ir::Routine finish(DerivedHead derived, Shadows& shadows);

    /// After `finish`: the caller's variable that serves as the shadow, or null if a copy does.
    ir::Var shadow_in_place(const ir::Var& var) const;
    /// After `finish`: whether the entry values of this input are already put back.
    bool restores(const ir::Var& var) const { return restored_.contains(var); }
    /// After `finish`: the parameters that are the derivatives of records.
    ir::VarSet structures() const;

private:
    bool is_copied(const ir::Var& var) const;
    const ir::Var& structure_for(const ir::Var& root);
    ir::Var supplied_for(const ir::Var& var, Shadows& shadows);
    std::vector<ir::Var> signature() const;

    void add_work(const ir::Var& var, Shadows& shadows);
    void add_copy(const ir::Var& var, Shadows& shadows);
    std::optional<Extent> extent_on_entry(const Extent& now, const ir::Expr& copy);
    ir::Block fit(const ir::Var& var, const Extent& extent, bool may_allocate) const;
    void restore_input(const Extent& now);

    Derivation& derivation_;
    const Request& request_;
    const ir::Routine& head_;
    const analysis::Effects effects_;
    ir::VarSet listed_;
    Context context_, given_;
    ir::VarMap<ir::Var> structures_; ///< By the record.
    ir::VarMap<ir::Var> supplied_;   ///< The caller's derivative of each listed variable.
    ir::VarSet restored_;
    Frame frame_;
};

} // namespace ebbtide::transform
