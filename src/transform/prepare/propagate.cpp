#include "transform/prepare/propagate.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/prepare/rebase.h"
#include "transform/prepare/views.h"
#include "transform/prepare/write_clock.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::EffectAnalysis;
using analysis::Effects;
namespace {

constexpr int most_nodes_substituted = 40;
/// A subscript that stays in a scalar hides from the analyses how it moves with the indices.
constexpr int most_nodes_with_an_index = 120;

struct Fact {
    Expr value;
    int time = 0;
};

/// `b < a ? b : a` of integers, as `std::min` and C's macros have it, in the form that proofs can use.
Expr as_extreme(const Expr& choice) {
    const Expr& test = choice->operands[0];
    const bool is_less = test->op == Op::Less || test->op == Op::LessEqual;
    if (!is_signed(choice->type) || !(is_less || test->op == Op::Greater || test->op == Op::GreaterEqual))
        return choice;
    for (const int taken : {0, 1})
        if (same(choice->operands[1], test->operands[taken]) &&
            same(choice->operands[2], test->operands[1 - taken]))
            return apply(is_less == (taken == 0) ? Op::Min : Op::Max,
                         {choice->operands[2], choice->operands[1]});
    return choice;
}

class Propagator {
public:
    Propagator(const Routine& routine, const EffectAnalysis& effects, Sizes sizes)
        : effects_(effects), sizes_(sizes), language_(routine.language) {
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (stmt.target && stmt.target->op == Op::Address && (stmt.kind != Kind::Bind || stmt.value))
                ++rebindings_[stmt.target->var];
        });
        for (const Var& var : variables_of(routine.body))
            if (is_handle(var) && var->scope == Scope::Local) bound_[var] = {boolean(false), 0};
    }

    void run(Block& block) {
        Block result;
        for (Stmt& stmt : block) {
            // Neither a loop's test nor its bounds may come to read what its body writes.
            if (is_loop(stmt)) clock_.note(effects_.changes_of(stmt));
            if (stmt.kind != Kind::Opaque) substitute_in(stmt);
            if (stmt.kind == Kind::If && stmt.value->op == Op::Integer && !is_exit(stmt)) {
                Block& taken = stmt.value->integer != 0 ? stmt.body : stmt.otherwise;
                run(taken);
                append(result, std::move(taken));
                continue;
            }
            if (stmt.kind == Kind::If) {
                run_apart(stmt.body);
                run_apart(stmt.otherwise);
            } else if (is_loop(stmt) || stmt.kind == Kind::Labelled) {
                run_loop(stmt);
            } else {
                learn(stmt);
            }
            result.push_back(std::move(stmt));
        }
        block = std::move(result);
    }

private:
    /// The test that ends a loop keeps its form.
    static bool is_exit(const Stmt& branch) {
        return std::ranges::any_of(branch.body, [](const Stmt& stmt) { return stmt.kind == Kind::Exit; });
    }

    void run_apart(Block& block) {
        run(block);
        clock_.note(effects_.changes_of(block));
    }

    void run_loop(Stmt& loop) {
        if (loop.index) indices_.insert(loop.index);
        run(loop.body);
        if (loop.index) indices_.erase(loop.index);
        clock_.note(effects_.changes_of(loop));
    }

    void substitute_in(Stmt& stmt) {
        const auto replace = [&](const Expr& node) { return known(node); };
        replace_exprs(stmt, [&](const Expr& expr) {
            const bool is_place =
                &expr == &stmt.target || (expr->op == Op::Address && keeps_handle(stmt, expr));
            if (!is_place || (expr->op == Op::Load && is_array(expr->var))) return rewrite(expr, replace);
            std::vector<Expr> subscripts = expr->operands;
            for (Expr& subscript : subscripts) subscript = rewrite(subscript, replace);
            return subscripts == expr->operands ? expr : rebuild(expr, std::move(subscripts));
        });
    }

    bool keeps_handle(const Stmt& stmt, const Expr& argument) const {
        return (stmt.kind == Kind::Call && effects_.changes_of(stmt).rebinds.contains(argument->var)) ||
               analysis::moves_allocation(stmt) || stmt.kind == Kind::Push;
    }

    Expr known(const Expr& node) const {
        if (!node->var) return node->op == Op::Select ? as_extreme(node) : node;
        if (node->op == Op::IsBound && node->operands.empty()) {
            const auto fact = bound_.find(node->var);
            return fact != bound_.end() && clock_.not_rebound(node->var, fact->second.time)
                       ? fact->second.value
                       : node;
        }
        const auto found = facts_.find(node->var);
        if (found == facts_.end() || !clock_.unchanged(found->second.value, found->second.time)) return node;
        const auto& [value, time] = found->second;
        if (!is_array(node->var))
            return node->op == Op::Load && clock_.unchanged(node->var, time) ? value : node;
        return clock_.not_rebound(node->var, time) ? through_pointer(node, value) : node;
    }

    Expr through_pointer(const Expr& node, const Expr& storage) const {
        if (is_structured(node->var, storage)) {
            // A member stands in a call for what its owner reaches, so it is only replaced by another.
            const bool leaves_record = node->op == Op::Address && node->var->owner && !storage->var->owner;
            const Expr direct = leaves_record ? nullptr : rebased(node, storage);
            return direct ? direct : node;
        }
        if (node->op == Op::Address && language_ != Language::C) return node;
        if (node->op == Op::Address && node->operands.empty()) return storage;
        if (node->op != Op::Address && node->op != Op::Load) return node;
        const auto subscripts = subscripts_through(node->var, storage, node->operands);
        if (!subscripts) return node;
        return node->op == Op::Load ? load(storage->var, *subscripts) : address(storage->var, *subscripts);
    }

    void learn(const Stmt& stmt) {
        Effects own;
        effects_.add_changes(stmt, own);
        clock_.note(own);
        if (!stmt.target || stmt.target->var->scope != Scope::Local || !stmt.target->operands.empty()) return;
        const Var& var = stmt.target->var;
        if (stmt.kind == Kind::Allocate) bound_[var] = {boolean(true), clock_.now()};
        if (stmt.kind == Kind::Bind && !stmt.value) bound_[var] = {boolean(false), clock_.now()};
        if (!stmt.value || stmt.accumulate || var->is_passive || variables_of(stmt.value).contains(var))
            return;
        // Whoever is given the record reads a pointer in it without naming it, so that must really be set.
        if (stmt.kind == Kind::Bind && var->owner && !is_implied(stmt)) return;
        const bool pointer = stmt.kind == Kind::Bind && stmt.value->var && is_array(var) &&
                             var->storage == Storage::Pointer && stmt.bounds.empty() && rebindings_[var] == 1;
        if (pointer || (stmt.kind == Kind::Assign && !is_array(var) && !is_handle(var) &&
                        is_worth_substituting(var, stmt.value)))
            facts_[var] = {stmt.value, clock_.now()};
    }

    bool is_worth_substituting(const Var& var, const Expr& value) const {
        const bool is_copy = value->op == Op::Real || (value->op == Op::Load && !is_array(value->var));
        if (is_real(var->type)) return var->generated && is_copy;
        int size = 0;
        bool reads_index = false;
        const bool unsuitable = any_node(value, [&](const Expr& node) {
            reads_index |= node->var && indices_.contains(node->var);
            return is_real(node->type) || node->type == Type::Object || node->op == Op::Text ||
                   (node->op == Op::Load && is_array(node->var)) || ++size > most_nodes_with_an_index;
        });
        return !unsuitable && (reads_index || size <= most_nodes_substituted) &&
               (value->op == Op::Integer || reads_index || var->generated || !indices_.empty() ||
                sizes_ == Sizes::Substitute);
    }

    const EffectAnalysis& effects_;
    Sizes sizes_;
    Language language_;
    WriteClock clock_;
    VarMap<Fact> facts_;
    VarMap<Fact> bound_;
    VarMap<int> rebindings_;
    VarSet indices_;
};

} // namespace

void propagate_definitions(Routine& routine, const EffectAnalysis& effects, Sizes sizes) {
    Propagator(routine, effects, sizes).run(routine.body);
}

} // namespace ebbtide::transform
