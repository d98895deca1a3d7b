#include "ir/walk.h"

#include "ir/build.h"
#include "ir/collector.h"
#include "ir/members.h"

#include <algorithm>

namespace ebbtide::ir {
namespace {

template <class Statement, class Visit> void for_each_slot(Statement& stmt, const Visit& visit) {
    for (auto* slot :
         {&stmt.target, &stmt.value, &stmt.first, &stmt.last, &stmt.step, &stmt.parallel.threads_if})
        if (*slot) visit(*slot);
    for (auto& argument : stmt.arguments)
        if (argument) visit(argument);
    for (auto& dimension : stmt.bounds) {
        if (dimension.lower) visit(dimension.lower);
        if (dimension.upper) visit(dimension.upper);
    }
}

Var lookup(const Var& var, const VarMap<Var>& renamed) {
    const auto found = var ? renamed.find(var) : renamed.end();
    return found == renamed.end() ? var : found->second;
}

void rename(VarSet& variables, const VarMap<Var>& renamed) {
    if (std::ranges::none_of(variables, [&](const Var& var) { return renamed.contains(var); })) return;
    VarSet result;
    for (const Var& var : variables) result.insert(lookup(var, renamed));
    variables = std::move(result);
}

} // namespace

void for_each_node(const Expr& expr, const std::function<void(const Expr&)>& visit) {
    if (!expr) return;
    visit(expr);
    for (const Expr& operand : expr->operands) for_each_node(operand, visit);
}

void for_each_stmt(const Block& block, const std::function<void(const Stmt&)>& visit) {
    for (const Stmt& stmt : block) {
        visit(stmt);
        if (!stmt.body.empty()) for_each_stmt(stmt.body, visit);
        if (!stmt.otherwise.empty()) for_each_stmt(stmt.otherwise, visit);
    }
}

void for_each_stmt(Block& block, const std::function<void(Stmt&)>& visit) {
    for (Stmt& stmt : block) {
        visit(stmt);
        if (!stmt.body.empty()) for_each_stmt(stmt.body, visit);
        if (!stmt.otherwise.empty()) for_each_stmt(stmt.otherwise, visit);
    }
}

bool any_node(const Expr& expr, const std::function<bool(const Expr&)>& test) {
    if (!expr) return false;
    return test(expr) ||
           std::ranges::any_of(expr->operands, [&](const Expr& operand) { return any_node(operand, test); });
}

bool any_stmt(const Block& block, const std::function<bool(const Stmt&)>& test) {
    return std::ranges::any_of(block, [&](const Stmt& stmt) {
        return test(stmt) || any_stmt(stmt.body, test) || any_stmt(stmt.otherwise, test);
    });
}

void for_each_block(Block& block, const std::function<void(Block&)>& visit) {
    for (Stmt& stmt : block) {
        if (!stmt.body.empty()) for_each_block(stmt.body, visit);
        if (!stmt.otherwise.empty()) for_each_block(stmt.otherwise, visit);
    }
    visit(block);
}

void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& visit) {
    for_each_slot(stmt, visit);
}

void replace_exprs(Stmt& stmt, const std::function<Expr(const Expr&)>& replace) {
    for_each_slot(stmt, [&](Expr& slot) { slot = replace(slot); });
}

Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& replace) {
    if (!expr) return expr;
    std::vector<Expr> operands; // Empty until one changes, which most never do.
    for (std::size_t k = 0; k < expr->operands.size(); ++k) {
        Expr operand = rewrite(expr->operands[k], replace);
        if (operand == expr->operands[k]) continue;
        if (operands.empty()) operands = expr->operands;
        operands[k] = std::move(operand);
    }
    if (operands.empty()) return replace(expr);
    const Expr rebuilt = rebuild(expr, std::move(operands));
    // Folding may leave only an operand, which has had its turn.
    return rebuilt->op == expr->op ? replace(rebuilt) : rebuilt;
}

void rewrite(Block& block, const std::function<Expr(const Expr&)>& replace) {
    for_each_stmt(block, [&](Stmt& stmt) {
        replace_exprs(stmt, [&](const Expr& expr) { return rewrite(expr, replace); });
    });
}

Expr substitute(const Expr& expr, const VarMap<Expr>& values) {
    if (values.empty()) return expr;
    return rewrite(expr, [&](const Expr& node) {
        if (node->op != Op::Load || is_array(node->var)) return node;
        const auto found = values.find(node->var);
        return found == values.end() ? node : convert(found->second, node->type);
    });
}

void substitute(Block& block, const VarMap<Expr>& values) {
    for_each_stmt(block, [&](Stmt& stmt) {
        replace_exprs(stmt, [&](const Expr& expr) { return substitute(expr, values); });
    });
}

Expr rename(const Expr& expr, const VarMap<Var>& renamed) {
    if (renamed.empty()) return expr;
    return rewrite(expr, [&](const Expr& node) -> Expr {
        const auto found = node->var ? renamed.find(node->var) : renamed.end();
        if (found == renamed.end() || found->second == node->var) return node;
        Node copy = *node;
        copy.var = found->second;
        return std::make_shared<const Node>(std::move(copy));
    });
}

void rename(Block& block, const VarMap<Var>& renamed) {
    for_each_stmt(block, [&](Stmt& stmt) {
        replace_exprs(stmt, [&](const Expr& expr) { return rename(expr, renamed); });
        stmt.index = lookup(stmt.index, renamed);
        stmt.tape = lookup(stmt.tape, renamed);
        rename(stmt.written, renamed);
        rename(stmt.parallel.privates, renamed);
        rename(stmt.parallel.simd_sums, renamed);
    });
}

void VariableCollector::insert(const Var& var) {
    recent(var) = var.get();
    if (!found_.insert(var).second) return;
    add(var->owner);
    for (const Dimension& dimension : var->shape) {
        add(dimension.lower);
        add(dimension.upper);
    }
}

void VariableCollector::add(const Expr& expr) {
    if (!expr) return;
    add(expr->var);
    for (const Expr& operand : expr->operands) {
        if (operand && operand->operands.empty())
            add(operand->var);
        else
            add(operand);
    }
}

void VariableCollector::add(const Stmt& stmt) {
    for_each_slot(stmt, [&](const Expr& expr) { add(expr); });
    add(stmt.index);
    add(stmt.tape);
    for (const Var& var : stmt.written) add(var);
    add(stmt.body);
    add(stmt.otherwise);
}

void VariableCollector::add(const Block& block) {
    for (const Stmt& stmt : block) add(stmt);
}

void collect_variables(const Expr& expr, VarSet& found) {
    if (expr && (expr->var || !expr->operands.empty())) VariableCollector(found).add(expr);
}

void collect_variables(const Stmt& stmt, VarSet& found) { VariableCollector(found).add(stmt); }

VarSet variables_of(const Expr& expr) {
    VarSet found;
    collect_variables(expr, found);
    return found;
}

VarSet variables_of(const Stmt& stmt) {
    VarSet found;
    collect_variables(stmt, found);
    return found;
}

VarSet variables_of(const Block& block) {
    VarSet found;
    VariableCollector(found).add(block);
    return found;
}

VarSet variables_of(const Routine& routine) {
    VarSet found = variables_of(routine.body);
    VariableCollector collector(found);
    for (const Var& parameter : routine.parameters) collector.add(parameter);
    collector.add(routine.result);
    return found;
}

bool intersects(const VarSet& a, const VarSet& b) {
    if (a.size() > b.size()) return intersects(b, a);
    return std::ranges::any_of(a, [&](const Var& var) { return b.contains(var); });
}

void copy_variables(const VarSet& variables, VarMap<Var>& renamed) {
    // An owner is older than its members, so it comes first.
    for (const Var& var : variables) {
        const Var& copy = renamed[var] = make_variable(*var);
        if (var->owner && renamed.contains(var->owner)) make_member(copy, renamed.at(var->owner), var->field);
    }
    for (const Var& var : variables)
        for (Dimension& dimension : renamed.at(var)->shape)
            dimension = {rename(dimension.lower, renamed), rename(dimension.upper, renamed)};
}

Routine clone(const Routine& routine, VarMap<Var>& renamed) {
    VarSet own = variables_of(routine);
    std::erase_if(
        own, [](const Var& var) { return var->scope != Scope::Local && var->scope != Scope::Parameter; });
    copy_variables(own, renamed);
    Routine copy = routine;
    for (Var& parameter : copy.parameters) parameter = lookup(parameter, renamed);
    copy.result = lookup(copy.result, renamed);
    rename(copy.body, renamed);
    refresh_labels(copy.body);
    return copy;
}

void refresh_labels(Block& block) {
    std::map<int, int> fresh;
    for_each_stmt(block, [&](Stmt& stmt) {
        if (stmt.label == 0) return;
        if (stmt.kind != Kind::Exit && stmt.kind != Kind::Cycle) fresh[stmt.label] = new_label();
        if (fresh.contains(stmt.label)) stmt.label = fresh[stmt.label];
    });
}

} // namespace ebbtide::ir
