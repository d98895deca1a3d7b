#include "transform/prepare/write_clock.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool not_since(const std::unordered_map<int, int>& times, int key, int time) {
    const auto found = times.find(key);
    return found == times.end() || found->second <= time;
}

} // namespace

void WriteClock::note(const analysis::Effects& effects) {
    ++now_;
    for (const Var& var : effects.writes) {
        written_[var->id] = now_;
        if (var->alias_class != 0) class_written_[var->alias_class] = now_;
    }
    for (const Var& var : effects.rebinds) {
        rebound_[var->id] = now_;
        if (var->alias_class != 0 && !var->links.empty() && effects.writes.contains(var))
            class_rebound_[var->alias_class] = now_;
    }
}

bool WriteClock::unchanged(const Var& var, int time) const {
    return not_since(written_, var->id, time) && not_since(class_written_, var->alias_class, time) &&
           not_rebound(var, time);
}

bool WriteClock::unchanged(const Expr& expr, int time) const {
    return !any_node(expr, [&](const Expr& node) {
        if (node->op == Op::Text)
            return std::ranges::any_of(node->operands, [&](const Expr& operand) {
                return operand->var && !unchanged(operand->var, time);
            });
        return node->var &&
               !(node->op == Op::Load ? unchanged(node->var, time) : not_rebound(node->var, time));
    });
}

bool WriteClock::not_rebound(const Var& handle, int time) const {
    return not_since(rebound_, handle->id, time) && not_since(class_rebound_, handle->alias_class, time);
}

} // namespace ebbtide::transform
