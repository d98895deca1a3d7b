#include "transform/prepare/loop_indices.h"

#include "analysis/liveness.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::transform {
using namespace ir;
namespace {

std::set<int> labels_in(const Block& block) {
    std::set<int> labels;
    for_each_stmt(block, [&](const Stmt& stmt) {
        if (is_loop(stmt) || stmt.kind == Kind::Labelled) labels.insert(stmt.label);
    });
    return labels;
}

/// Whether the statement can leave `loop` before its last iteration ends.
bool leaves(const Stmt& stmt, const Stmt& loop, const std::set<int>& inner_labels) {
    if (stmt.kind == Kind::Return) return true;
    if (stmt.kind != Kind::Exit && stmt.kind != Kind::Cycle) return false;
    return !inner_labels.contains(stmt.label) && (stmt.kind == Kind::Exit || stmt.label != loop.label);
}

Block with_own_index(Stmt loop, const analysis::EffectAnalysis& effects) {
    const Var old_index = loop.index;
    const Var index = temporary(old_index->name, old_index->type);
    Block result;
    for (Expr* bound : {&loop.first, &loop.last, &loop.step}) {
        if (!variables_of(*bound).contains(old_index)) continue;
        const Var copy = temporary("bound", index->type);
        result.push_back(assign(load(copy), *bound, loop.position));
        *bound = load(copy);
    }
    loop.index = index;
    const std::set<int> inner_labels = labels_in(loop.body);
    bool read_by_name = false; // by source text, or as a global by a callee
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Opaque || (stmt.kind == Kind::Call && old_index->scope == Scope::Global))
            read_by_name |= effects.of(stmt).reads.contains(old_index);
    });
    if (read_by_name)
        loop.body.insert(loop.body.begin(), assign(load(old_index), load(index), loop.position));
    else
        rename(loop.body, {{old_index, index}});

    const Expr trips = apply(Op::Max, {trip_count(loop), integer(0)});
    Stmt past_the_end = assign(load(old_index), add(loop.first, mul(trips, loop.step)), loop.position);
    if (!any_stmt(loop.body, [&](const Stmt& stmt) { return leaves(stmt, loop, inner_labels); })) {
        result.push_back(std::move(loop));
        result.push_back(std::move(past_the_end));
        return result;
    }
    // An early way out skips the final assignment, so it leaves a block around both.
    Stmt whole{.kind = Kind::Labelled, .position = loop.position, .label = new_label()};
    for_each_block(loop.body, [&](Block& block) {
        if (block.empty() || !leaves(block.back(), loop, inner_labels)) return;
        if (block.back().kind == Kind::Exit && block.back().label == loop.label)
            block.back().label = whole.label;
        block.insert(block.end() - 1, assign(load(old_index), load(index), loop.position));
    });
    whole.body.push_back(std::move(loop));
    whole.body.push_back(std::move(past_the_end));
    result.push_back(std::move(whole));
    return result;
}

void drop_unreachable(Block& block) {
    for (std::size_t k = 0; k < block.size(); ++k)
        if (is_jump(block[k])) block.resize(k + 1);
}

void confine(Block& block, const std::set<const Stmt*>& escaping, const analysis::EffectAnalysis& effects) {
    Block result;
    for (Stmt& stmt : block) {
        confine(stmt.body, escaping, effects);
        confine(stmt.otherwise, escaping, effects);
        if (escaping.contains(&stmt))
            append(result, with_own_index(std::move(stmt), effects));
        else
            result.push_back(std::move(stmt));
    }
    block = std::move(result);
}

bool read_after_jump(const Stmt& loop, const analysis::Liveness& liveness) {
    const std::set<int> inner_labels = labels_in(loop.body);
    return any_stmt(loop.body, [&](const Stmt& stmt) {
        return leaves(stmt, loop, inner_labels) && liveness.live_after(stmt, loop.index);
    });
}

} // namespace

Expr trip_count(const Stmt& loop) {
    if (is_constant(loop.step, -1)) return sub(add(loop.first, 1), loop.last);
    return divide(sub(add(loop.last, loop.step), loop.first), loop.step);
}

void confine_loop_indices(Routine& routine, const analysis::EffectAnalysis& effects) {
    for_each_block(routine.body, drop_unreachable);
    const analysis::Liveness liveness(routine.body, effects, analysis::visible_to_caller(routine, effects));
    std::set<const Stmt*> escaping;
    for_each_stmt(routine.body, [&](Stmt& loop) {
        if (loop.kind != Kind::For) return;
        VarSet in_bounds;
        for (const Expr& bound : {loop.first, loop.last, loop.step}) collect_variables(bound, in_bounds);
        if (loop.index->scope != Scope::Local || in_bounds.contains(loop.index) ||
            liveness.live_after(loop, loop.index) || read_after_jump(loop, liveness))
            escaping.insert(&loop);
    });
    if (!escaping.empty()) confine(routine.body, escaping, effects);
}

} // namespace ebbtide::transform
