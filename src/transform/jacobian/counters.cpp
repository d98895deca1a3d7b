#include "transform/jacobian/counters.h"

#include "analysis/calls.h"
#include "analysis/liveness.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/remove_jumps.h"

#include <algorithm>
#include <ranges>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

/// Whether the loop ends if this flag is set.
bool ends_on(const Expr& exit, const Expr& flag) {
    if (exit->op != Op::Or) return same(exit, flag);
    return ends_on(exit->operands[0], flag) || ends_on(exit->operands[1], flag);
}

bool leaves(const Block& arm, const Expr& exit) {
    return !arm.empty() && arm.back().kind == Kind::Assign && is_constant(arm.back().value, 1) &&
           ends_on(exit, arm.back().target);
}

/// Takes them from the end of the one path through `branch` on which the loop goes on.
Block take_counts(Stmt& branch, const Expr& exit, const VarSet& counters) {
    if (branch.kind != Kind::If) return {};
    const bool is_skipped = branch.otherwise.empty() && ends_on(exit, negation(branch.value));
    Block* const going_on = leaves(branch.body, exit)                      ? &branch.otherwise
                            : leaves(branch.otherwise, exit) || is_skipped ? &branch.body
                                                                           : nullptr;
    if (going_on == nullptr || going_on->empty()) return {};
    Block counts = take_counts(going_on->back(), exit, counters);
    for (; !going_on->empty(); going_on->pop_back()) {
        const Stmt& last = going_on->back();
        if (last.kind != Kind::Assign || !counters.contains(last.target->var)) break;
        counts.insert(counts.begin(), last);
    }
    return counts;
}

} // namespace

void count_on_every_path(Program& program) {
    const analysis::EffectAnalysis effects(program);
    const auto may_end_early = [](const Stmt& stmt) {
        return is_loop(stmt) && trailing_exit_test(stmt) && stmt.body.size() > 1;
    };
    for (auto& [key, routine] : program.routines) {
        if (!any_stmt(routine.body, may_end_early)) continue;
        const analysis::Liveness liveness(routine.body, effects,
                                          analysis::visible_to_caller(routine, effects));
        std::vector<std::pair<Stmt*, VarSet>> loops;
        for_each_stmt(routine.body, [&](Stmt& loop) {
            if (!may_end_early(loop)) return;
            VarSet counters = effects.changes_of(loop.body).writes;
            const VarSet tested = variables_of(trailing_exit_test(loop));
            std::erase_if(counters, [&](const Var& var) {
                return !is_integer(var->type) || is_array(var) || var->scope != Scope::Local ||
                       var->alias_class != 0 || tested.contains(var) || liveness.live_after(loop, var);
            });
            loops.emplace_back(&loop, std::move(counters));
        });
        // Inner loops first, since a change moves the statements of a body.
        for (auto& [loop, counters] : loops | std::views::reverse) {
            const Block counts = take_counts(loop->body.end()[-2], trailing_exit_test(*loop), counters);
            loop->body.insert(loop->body.end() - 1, counts.begin(), counts.end());
        }
    }
}

} // namespace ebbtide::transform::sparse
