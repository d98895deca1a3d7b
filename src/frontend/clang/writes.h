// What a piece of freshly lowered C may change, as far as loop bounds need to know.
#pragma once

#include "ir/ir.h"

namespace ebbtide::frontend::c {

struct Writes {
    ir::VarSet variables;      ///< Their values, their elements, or what they point to.
    bool unknown_code = false; ///< It may also change any global, and whatever a global points to.

    /// Whether `value` is the same before and after. C's rules on types and objects settle aliasing.
    bool leave_alone(const ir::Expr& value) const;
};

class WriteAnalysis {
public:
    explicit WriteAnalysis(const ir::Program& program);

    void add(const ir::Block& block, Writes& writes) const;
    /// Whether a routine's result depends on its by-value arguments alone, and it does nothing else.
    bool is_pure(const std::string& key) const { return !impure_.contains(key); }

private:
    const ir::Program& program_;
    std::map<std::string, Writes> summaries_; ///< What a caller can see.
    std::set<std::string> impure_;
};

} // namespace ebbtide::frontend::c
