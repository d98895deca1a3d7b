// What `collect_variables` does, for callers that add many pieces of code to one set.
#pragma once

#include "ir/ir.h"

#include <array>

namespace ebbtide::ir {

/// Code names the same few variables again and again, so those seen last are not looked up in the set.
/// Nothing may be erased from the set while this is in use.
class VariableCollector {
public:
    explicit VariableCollector(VarSet& found) : found_(found) {}

    void add(const Var& var) {
        if (var && recent(var) != var.get()) insert(var);
    }
    void add(const Expr& expr);
    void add(const Stmt& stmt);
    void add(const Block& block);

private:
    /// By address, since reading the id would often miss the cache.
    const Variable*& recent(const Var& var) {
        return recent_[reinterpret_cast<std::uintptr_t>(var.get()) % recent_.size()];
    }
    void insert(const Var& var);

    VarSet& found_;
    std::array<const Variable*, 31> recent_{};
};

} // namespace ebbtide::ir
