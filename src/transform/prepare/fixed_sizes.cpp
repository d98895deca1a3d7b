#include "transform/prepare/fixed_sizes.h"

#include "analysis/aliases.h"
#include "analysis/calls.h"
#include "analysis/liveness.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/dead_code.h"
#include "transform/prepare/propagate.h"

#include <algorithm>
#include <tuple>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool is_followed(const Var& var) {
    return is_integer(var->type) && !is_array(var) && var->scope != Scope::Global && !var->owner &&
           var->storage == Storage::Value && var->alias_class == 0;
}

/// Optimistic value numbering of integers: a loop is taken to change nothing until that is refuted.
class Numbering {
public:
    Numbering(const Routine& routine, const analysis::EffectAnalysis& effects) : effects_(effects) {
        analysis::Effects all = effects.changes_of(routine.body);
        written_ = std::move(all.writes);
        written_.merge(all.rebinds);
        visit(routine.body);
    }

    /// Drops the assignments that change nothing, and the branches that are never taken.
    bool simplify(Block& block) const {
        bool changed = false;
        Block result;
        for (Stmt& stmt : block) {
            const auto outcome = outcomes_.find(&stmt);
            if (outcome != outcomes_.end()) {
                Block& taken = outcome->second ? stmt.body : stmt.otherwise;
                simplify(taken);
                append(result, std::move(taken));
                changed = true;
            } else if (idle_.contains(&stmt)) {
                changed = true;
            } else {
                changed |= simplify(stmt.body);
                changed |= simplify(stmt.otherwise);
                result.push_back(std::move(stmt));
            }
        }
        block = std::move(result);
        return changed;
    }

private:
    bool is_written(const Var& var) const {
        return std::ranges::any_of(written_,
                                   [&](const Var& other) { return other == var || may_alias(other, var); });
    }

    int number_of(const Expr& expr) {
        if (!expr || !is_integer(expr->type) || expr->op == Op::Text) return ++count_;
        if (const Var& var = expr->var) {
            if (const auto known = values_.find(var); known != values_.end()) return known->second;
            if (!is_followed(var) && is_written(var)) return ++count_;
        }
        std::vector<int> operands;
        operands.reserve(expr->operands.size());
        for (const Expr& operand : expr->operands) operands.push_back(number_of(operand));
        const Key key{expr->op, expr->type, expr->integer, expr->var ? expr->var->id : -1, operands};
        return numbers_.try_emplace(key, ++count_).first->second;
    }

    std::optional<bool> outcome_of(const Expr& test) {
        const bool holds = test->op == Op::Equal || test->op == Op::LessEqual || test->op == Op::GreaterEqual;
        const bool fails = test->op == Op::NotEqual || test->op == Op::Less || test->op == Op::Greater;
        if ((!holds && !fails) || number_of(test->operands[0]) != number_of(test->operands[1]))
            return std::nullopt;
        return holds;
    }

    void forget(const VarSet& variables) {
        for (const Var& var : variables)
            if (is_followed(var)) values_[var] = ++count_;
    }

    /// These return the variables that they change.
    VarSet visit(const Block& block) {
        VarSet changed;
        for (const Stmt& stmt : block) changed.merge(visit(stmt));
        return changed;
    }

    VarSet visit(const Stmt& stmt) {
        if (stmt.kind == Kind::If) return visit_branch(stmt);
        if (is_loop(stmt) || stmt.kind == Kind::Labelled) return visit_loop(stmt);
        if (stmt.kind == Kind::Assign && !stmt.accumulate && is_followed(stmt.target->var)) {
            const int number = number_of(stmt.value);
            if (number == number_of(stmt.target)) {
                idle_.insert(&stmt);
                return {};
            }
            idle_.erase(&stmt);
            values_[stmt.target->var] = number;
            return {stmt.target->var};
        }
        VarSet changed = effects_.changes_of(stmt).writes;
        std::erase_if(changed, [](const Var& var) { return !is_followed(var); });
        forget(changed);
        return changed;
    }

    VarSet visit_branch(const Stmt& branch) {
        if (const std::optional<bool> outcome = outcome_of(branch.value)) {
            outcomes_[&branch] = *outcome;
            return visit(*outcome ? branch.body : branch.otherwise);
        }
        outcomes_.erase(&branch);
        const VarMap<int> before = values_;
        VarSet changed = visit(branch.body);
        values_ = before;
        changed.merge(visit(branch.otherwise));
        forget(changed);
        return changed;
    }

    /// What does not vary has its first value all through the body, and so wherever a jump leaves that.
    VarSet visit_loop(const Stmt& loop) {
        VarSet& varying = varying_[&loop];
        if (loop.index) varying.insert(loop.index);
        for (std::size_t known = -1; known != varying.size();) {
            known = varying.size();
            forget(varying);
            varying.merge(visit(loop.body));
        }
        forget(varying);
        return varying;
    }

    using Key = std::tuple<Op, Type, std::int64_t, int, std::vector<int>>;

    const analysis::EffectAnalysis& effects_;
    VarSet written_;
    int count_ = 0;
    std::map<Key, int> numbers_;
    VarMap<int> values_;
    std::map<const Stmt*, VarSet> varying_;
    std::map<const Stmt*, bool> outcomes_;
    std::set<const Stmt*> idle_;
};

bool allocates_in_a_loop(const Routine& routine) {
    return any_stmt(routine.body, [](const Stmt& loop) {
        return is_loop(loop) &&
               any_stmt(loop.body, [](const Stmt& stmt) { return stmt.kind == Kind::Allocate; });
    });
}

} // namespace

void fix_unchanging_sizes(Program& program, const std::string& head) {
    const analysis::EffectAnalysis effects(program);
    bool changed = false;
    for (const std::string& key : analysis::callees_first(program, head)) {
        Routine& routine = program.routines.at(key);
        if (routine.language != Language::C || !allocates_in_a_loop(routine) ||
            !Numbering(routine, effects).simplify(routine.body))
            continue;
        propagate_definitions(routine, effects);
        remove_dead_code(routine.body, effects, analysis::visible_to_caller(routine, effects));
        changed = true;
    }
    if (changed) analysis::annotate_aliases(program, head);
}

} // namespace ebbtide::transform
