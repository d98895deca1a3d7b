// Tells whether an expression still has the value that it had earlier in a forward walk.
#pragma once

#include "analysis/effects.h"

#include <unordered_map>

namespace ebbtide::transform {

/// A pass notes `now()` with each fact that it learns, and reports writes as it meets them: those of a
/// loop before it enters, and those of a branch when it leaves. Nothing is ever copied or searched.
class WriteClock {
public:
    int now() const { return now_; }
    void note(const analysis::Effects& effects);
    /// Neither the variable, its handle, nor an alias has been written since `time`.
    bool unchanged(const ir::Var& var, int time) const;
    bool unchanged(const ir::Expr& expr, int time) const;
    bool not_rebound(const ir::Var& handle, int time) const;

private:
    int now_ = 0;
    std::unordered_map<int, int> written_;
    std::unordered_map<int, int> class_written_;
    std::unordered_map<int, int> rebound_;
    std::unordered_map<int, int> class_rebound_; ///< Inner handles are shared as elements are.
};

} // namespace ebbtide::transform
