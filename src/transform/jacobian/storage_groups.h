// Variables whose storage is allocated, handed on and freed as one.
#pragma once

#include "analysis/variable_groups.h"

namespace ebbtide::transform::sparse {

/// If code names one of a group, all the statements that allocate, point and free any of them must stay.
class StorageGroups {
public:
    explicit StorageGroups(const ir::Program& program);

    /// Returns whether that is new.
    bool need(const ir::Var& var) { return needed_.insert(groups_.leader(var)).second; }
    bool is_needed(const ir::Var& var) { return needed_.contains(groups_.leader(var)); }

private:
    void join(const ir::Expr& place, const ir::Var& var);

    analysis::VariableGroups groups_;
    ir::VarSet needed_;
};

} // namespace ebbtide::transform::sparse
