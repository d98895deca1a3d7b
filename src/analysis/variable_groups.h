// Sets of variables that are merged step by step.
#pragma once

#include "ir/ir.h"

namespace ebbtide::analysis {

class VariableGroups {
public:
    /// The same for all of a group; `var` itself if it was never joined.
    ir::Var leader(const ir::Var& var) {
        const auto found = leaders_.find(var);
        if (found == leaders_.end() || found->second == var) return var;
        return found->second = leader(found->second);
    }

    /// The group keeps the leader of `a`.
    void join(const ir::Var& a, const ir::Var& b) {
        const ir::Var first = leader(a);
        leaders_[leader(b)] = first;
        leaders_[first] = first;
    }

    bool was_joined(const ir::Var& var) const { return leaders_.contains(var); }

private:
    ir::VarMap<ir::Var> leaders_;
};

} // namespace ebbtide::analysis
