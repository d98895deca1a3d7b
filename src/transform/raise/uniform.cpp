#include "transform/raise/uniform.h"

#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/remove_jumps.h"
#include "transform/raise/marks.h"

#include <algorithm>

namespace ebbtide::transform::cuda {
using namespace ir;
namespace {

int count_mentions(const Block& block, const Var& var) {
    int count = 0;
    for_each_stmt(block, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) { count += variables_of(expr).contains(var) ? 1 : 0; });
    });
    return count;
}

VarSet changed_by(const analysis::Effects& effects) {
    VarSet changed = effects.writes;
    changed.insert(effects.rebinds.begin(), effects.rebinds.end());
    return changed;
}

} // namespace

bool has_barrier(const Stmt& stmt) {
    return mark_of(stmt) == Mark::Barrier || holds(stmt.body, Mark::Barrier) ||
           holds(stmt.otherwise, Mark::Barrier);
}

Uniformity::Uniformity(const Block& body, const Levels& threads, const Grid& grid)
    : body_(body), grid_(grid) {
    for (const Level& level : threads) varying_.insert(level.index);
    for (const Var& var : grid.effects.changes_of(body).writes)
        if (!is_handle(var) && (!grid.privates.contains(var) || is_array(var) || var->owner || var->object))
            varying_.insert(var);
    for (std::size_t known = 0; known != varying_.size();) {
        known = varying_.size();
        narrow(body);
    }
}

bool Uniformity::of(const Expr& expr) const {
    // Another thread may change an element between this one's reading it and the next barrier.
    return !expr || !any_node(expr, [&](const Expr& node) {
        if (node->op == Op::Address && !grid_.privates.contains(node->var)) return false;
        return node->var && (varying_.contains(node->var) || (node->op == Op::Load && is_array(node->var)));
    });
}

bool Uniformity::of(const Stmt& stmt) const {
    return !any_stmt({stmt}, [&](const Stmt& part) {
        bool varies = part.kind != Kind::Assign && part.kind != Kind::Bind && part.kind != Kind::If;
        for_each_expr(part, [&](const Expr& expr) { varies |= !of(expr); });
        return varies || (part.target && !grid_.privates.contains(part.target->var));
    });
}

bool Uniformity::of_control(const Stmt& stmt) const {
    return of(stmt.value) && of(stmt.first) && of(stmt.last) && of(stmt.step) &&
           (!is_loop(stmt) || of(trailing_exit_test(stmt)));
}

/// The threads that skip a branch keep their old values.
void Uniformity::demote_if_outlives(const Block& branch) {
    for (const Var& var : changed_by(grid_.effects.changes_of(branch)))
        if (grid_.privates.contains(var) && count_mentions(branch, var) != count_mentions(body_, var))
            varying_.insert(var);
}

void Uniformity::narrow(const Block& block) {
    for (const Stmt& stmt : block) {
        if (!has_barrier(stmt)) {
            if (of(stmt)) continue;
            const analysis::Effects changes = grid_.effects.changes_of(stmt);
            for (const Var& var : changed_by(changes))
                if (!is_handle(var) || changes.rebinds.contains(var)) varying_.insert(var);
            continue;
        }
        if (!of_control(stmt)) {
            if (stmt.index) varying_.insert(stmt.index);
            demote_if_outlives(stmt.body);
            demote_if_outlives(stmt.otherwise);
        }
        narrow(stmt.body);
        narrow(stmt.otherwise);
    }
}

} // namespace ebbtide::transform::cuda
