
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/tidy.h"
#include "transform/prepare/write_clock.h"

namespace ebbtide::transform {
using namespace ir;
using analysis::EffectAnalysis;
using analysis::Effects;

namespace {

/// Longer expressions are harder to read than two statements.
constexpr int most_nodes_merged = 28;

int size_of(const Expr& expr) {
    int size = 1;
    if (expr->op != Op::Load)
        for (const Expr& operand : expr->operands) size += size_of(operand);
    return size;
}

bool is_local_scalar(const Var& var) {
    return !is_array(var) && var->scope == Scope::Local && var->alias_class == 0 &&
           var->type != Type::Object && !var->is_passive;
}

/// As cheap to repeat as to name.
bool is_copy(const Expr& value) {
    if (value->op == Op::Neg) return is_copy(value->operands[0]);
    const auto is_indirect = [&](const Expr& node) {
        return node != value && node->op == Op::Load && is_array(node->var);
    };
    return value->op == Op::Real || (value->op == Op::Load && !any_node(value, is_indirect));
}

bool has_jump(const Stmt& stmt) {
    return is_jump(stmt) || any_stmt(stmt.body, is_jump) || any_stmt(stmt.otherwise, is_jump);
}

class Merger {
public:
    Merger(const Block& body, const EffectAnalysis& effects, const VarSet& live_out) : effects_(effects) {
        for (const Var& var : live_out) mentions_[var.get()] = 2;
        // Text may be given a variable, never its value.
        for_each_stmt(body, [&](const Stmt& stmt) {
            for_each_expr(stmt, [&](const Expr& expr) {
                for_each_node(expr, [&](const Expr& node) {
                    if (node->var) mentions_[node->var.get()] += node->op == Op::Address ? 3 : 1;
                });
            });
        });
        for (const Var& var : variables_of(body))
            for (const auto& [lower, upper] : var->shape)
                for (const Expr& bound : {lower, upper})
                    for (const Var& named : variables_of(bound)) mentions_[named.get()] += 2;
    }

    void run(Block& block) {
        Scope scope;
        scope.statements.reserve(block.size());
        for (Stmt& stmt : block) {
            if (stmt.kind == Kind::Call)
                for (Expr& argument : stmt.arguments) argument = with_copies(argument);
            if (stmt.kind == Kind::Assign) {
                simplify(stmt, scope);
                if (stmt.accumulate && is_constant(stmt.value, 0)) continue;
            }
            const Effects effects = scope.unread.empty() ? effects_.changes_of(stmt) : effects_.of(stmt);
            for (const Var& var : effects.reads) scope.unread.erase(var);
            if (!scope.unread.empty() && has_jump(stmt)) scope.unread.clear();
            run_inside(stmt, effects);
            const int before = clock_.now();
            clock_.note(effects);
            if (stmt.kind == Kind::Assign && !stmt.accumulate && is_local_scalar(stmt.target->var)) {
                const Definition definition{stmt.value, before, clock_.now(), loops_entered_,
                                            scope.statements.size()};
                scope.unread[stmt.target->var] = definitions_[stmt.target->var] = definition;
            }
            scope.statements.push_back(std::move(stmt));
        }
        block.clear();
        for (std::size_t k = 0; k < scope.statements.size(); ++k)
            if (!scope.absorbed.contains(k)) block.push_back(std::move(scope.statements[k]));
    }

private:
    struct Definition {
        Expr value;
        int before = 0; ///< The clock around the assignment.
        int after = 0;
        int loops_entered = 0;
        std::size_t position = 0;
    };
    struct Scope {
        Block statements;
        std::set<std::size_t> absorbed;
        VarMap<Definition> unread; ///< Assignments of this block that nothing has read yet.
    };

    void count(const Expr& expr) {
        for_each_node(expr, [&](const Expr& node) {
            if (node->var) ++mentions_[node->var.get()];
        });
    }

    void run_inside(Stmt& stmt, const Effects& effects) {
        if (is_loop(stmt)) {
            clock_.note(effects);
            ++loops_entered_;
        }
        for (Block* inner : {&stmt.body, &stmt.otherwise}) {
            if (inner->empty()) continue;
            run(*inner);
            clock_.note(effects_.changes_of(*inner));
        }
        if (is_loop(stmt)) --loops_entered_;
    }

    /// The variable's definition in `known`, if it would still give the variable's value.
    const Definition* current(const Var& var, const VarMap<Definition>& known) const {
        const auto found = known.find(var);
        const bool holds = found != known.end() && clock_.unchanged(var, found->second.after) &&
                           clock_.unchanged(found->second.value, found->second.before);
        return holds ? &found->second : nullptr;
    }

    Expr with_copies(const Expr& expr) {
        return rewrite(expr, [&](const Expr& node) {
            const Definition* known =
                node->op == Op::Load && node->var->generated ? current(node->var, definitions_) : nullptr;
            if (known == nullptr || !is_real(node->type) || !is_copy(known->value) ||
                (known->loops_entered != loops_entered_ && known->value->op != Op::Real))
                return node;
            count(known->value);
            return known->value;
        });
    }

    void simplify(Stmt& stmt, Scope& scope) {
        const Var& target = stmt.target->var;
        stmt.value = with_copies(stmt.value);
        for (const Var& var : scope.unread.empty() ? VarSet{} : variables_of(stmt.value))
            if (const Definition* known = current(var, scope.unread);
                known && var->generated && mentions_.at(var.get()) == 2 && fits(*known, stmt)) {
                stmt.value = substitute(stmt.value, {{var, known->value}});
                scope.absorbed.insert(known->position);
                scope.unread.erase(var);
            }
        if (!stmt.accumulate || variables_of(stmt.value).contains(target)) return;
        if (const Definition* first = current(target, scope.unread);
            first && (fits(*first, stmt) || is_copy(first->value))) {
            stmt.value = add(first->value, stmt.value);
            stmt.accumulate = false;
            scope.absorbed.insert(first->position);
            --mentions_[target.get()];
        } else if (const Definition* known = current(target, definitions_);
                   known && is_constant(known->value, 0)) {
            stmt.accumulate = false;
        }
    }

    static bool fits(const Definition& definition, const Stmt& stmt) {
        return size_of(definition.value) + size_of(stmt.value) <= most_nodes_merged;
    }

    const EffectAnalysis& effects_;
    WriteClock clock_;
    std::unordered_map<const Variable*, int> mentions_; ///< Never too few.
    VarMap<Definition> definitions_;
    int loops_entered_ = 0;
};

} // namespace

void merge_assignments(Block& body, const EffectAnalysis& effects, const VarSet& live_out) {
    Merger(body, effects, live_out).run(body);
}

} // namespace ebbtide::transform
