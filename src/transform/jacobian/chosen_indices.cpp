#include "transform/jacobian/chosen_indices.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/jacobian/derivative_variables.h"
#include "transform/jacobian/forks.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

/// Each choice doubles the code, so past these the pattern follows the data.
constexpr int deepest_choice = 8;
constexpr std::size_t most_copied_statements = 20000;

struct Choice {
    Expr node, test, then, otherwise;
};

bool may_be_data(const Expr& test) {
    return any_node(test, [](const Expr& node) {
        return node->op == Op::Load && (is_real(node->type) || node->type == Type::Bool);
    });
}

std::optional<Choice> choice_in(const Expr& expr, bool is_in_integer) {
    is_in_integer |= is_integer(expr->type);
    const std::vector<Expr>& parts = expr->operands;
    if (is_in_integer && expr->op == Op::Select && may_be_data(parts[0]))
        return Choice{expr, parts[0], parts[1], parts[2]};
    if (is_in_integer && expr->op == Op::Convert && parts[0]->type == Type::Bool && may_be_data(parts[0]))
        return Choice{expr, parts[0], number(1, expr->type), number(0, expr->type)};
    if (is_in_integer && expr->op == Op::CopySign && parts[0]->op == Op::Real && may_be_data(parts[1])) {
        const Expr size = real(std::abs(parts[0]->real), expr->type);
        return Choice{expr, apply(Op::Greater, {expr, real(0, expr->type)}), size, neg(size)};
    }
    // What C may skip cannot be tested beforehand.
    const bool is_lazy = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
    for (std::size_t k = 0; k < parts.size() && (k == 0 || !is_lazy || is_real(expr->type)); ++k)
        if (auto choice = choice_in(parts[k], is_in_integer)) return choice;
    return std::nullopt;
}

Stmt as_branches(Stmt stmt, int depth) {
    std::optional<Choice> choice;
    if (stmt.kind == Kind::Assign && is_derivative(stmt.target->var)) {
        choice = choice_in(stmt.target, false);
        for (const Expr& source : derivatives_in(stmt.value))
            if (!choice) choice = choice_in(source, false);
    } else if (stmt.kind != Kind::While && stmt.kind != Kind::If &&
               (stmt.kind != Kind::Assign || !is_real(stmt.target->type))) {
        for_each_expr(stmt, [&](const Expr& expr) {
            if (!choice) choice = choice_in(expr, false);
        });
    }
    if (!choice || depth == deepest_choice) return stmt;
    const auto arm = [&](const Expr& value) {
        Block copy{stmt};
        replace_exprs(copy[0], [&](const Expr& expr) {
            return rewrite(expr, [&](const Expr& node) { return same(node, choice->node) ? value : node; });
        });
        refresh_labels(copy);
        return Block{as_branches(std::move(copy[0]), depth + 1)};
    };
    return if_then(choice->test, arm(choice->then), arm(choice->otherwise), stmt.position);
}

/// The local integer, flag or pointer that the statement sets as a whole, or null.
Var defined_by(const Stmt& stmt) {
    if (stmt.kind == Kind::Bind && is_implied(stmt) && stmt.target->operands.empty() &&
        root_of(stmt.target->var)->scope == Scope::Local)
        return root_of(stmt.target->var);
    const bool is_set =
        stmt.target && stmt.target->operands.empty() && stmt.target->var->scope == Scope::Local;
    if (!is_set || stmt.target->var->owner) return nullptr;
    const Var& var = stmt.target->var;
    const bool is_number = stmt.target->op == Op::Load && (is_integer(var->type) || var->type == Type::Bool);
    return is_number || stmt.kind == Kind::Bind ? var : nullptr;
}

enum class First { Untouched, Read, Defined };

First first_use(const Stmt& stmt, const Var& var);

First first_use(const Block& block, const Var& var) {
    for (const Stmt& stmt : block)
        if (const First use = first_use(stmt, var); use != First::Untouched) return use;
    return First::Untouched;
}

First first_use(const Stmt& stmt, const Var& var) {
    const bool defines = stmt.index == var || (defined_by(stmt) == var && !stmt.accumulate);
    bool reads = false;
    for_each_expr(stmt, [&](const Expr& expr) {
        reads |= !(defines && &expr == &stmt.target) &&
                 any_node(expr, [&](const Expr& node) { return node->var && root_of(node->var) == var; });
    });
    if (reads || defines) return reads ? First::Read : First::Defined;
    const First body = first_use(stmt.body, var), otherwise = first_use(stmt.otherwise, var);
    if (body == First::Read || otherwise == First::Read) return First::Read;
    return body == otherwise ? body : First::Untouched;
}

class Sinker {
public:
    Sinker(const Program& program, const Forks& forks) : program_(program), forks_(forks) {}

    void sink(Block& block, int depth) {
        for (std::size_t k = 0; k < block.size(); ++k) {
            const std::size_t end = depth < deepest_choice ? end_of_uses(block, k) : k + 1;
            const bool sinks = end > k + 1;
            if (sinks) {
                Block uses(block.begin() + k + 1, block.begin() + end);
                block.erase(block.begin() + k + 1, block.begin() + end);
                for_each_stmt(uses, [&](const Stmt&) { ++copied_; });
                const Block defaults = bindings_before(block, k);
                block[k].otherwise.insert(block[k].otherwise.begin(), defaults.begin(), defaults.end());
                append(block[k].body, uses);
                renumber_loops(uses);
                append(block[k].otherwise, std::move(uses));
            }
            sink(block[k].body, sinks ? depth + 1 : depth);
            sink(block[k].otherwise, sinks ? depth + 1 : depth);
        }
    }

private:
    /// The pointers that are set just before the branch, as in `p = a; if (u > 0) p = b;`. The second arm is
    /// walked after the first, so it sets them again.
    static Block bindings_before(const Block& block, std::size_t branch) {
        std::size_t first = branch;
        VarSet bound;
        while (first > 0 && block[first - 1].kind == Kind::Bind && defined_by(block[first - 1]))
            bound.insert(defined_by(block[--first]));
        const Block bindings(block.begin() + first, block.begin() + branch);
        const bool can_repeat = std::ranges::all_of(bindings, [&](const Stmt& binding) {
            bool reads = false;
            for_each_expr(binding, [&](const Expr& expr) {
                reads |= &expr != &binding.target && any_node(expr, [&](const Expr& node) {
                    return node->var && bound.contains(root_of(node->var));
                });
            });
            return !reads;
        });
        return can_repeat ? bindings : Block{};
    }

    /// An If keeps its label, which tells that it is a fork.
    static void renumber_loops(Block& block) {
        std::vector<int> labels;
        for_each_stmt(block, [&](Stmt& stmt) {
            if (stmt.kind == Kind::If) labels.push_back(std::exchange(stmt.label, 0));
        });
        refresh_labels(block);
        auto label = labels.begin();
        for_each_stmt(block, [&](Stmt& stmt) {
            if (stmt.kind == Kind::If) stmt.label = *label++;
        });
    }

    void add_chosen(const Stmt& branch, bool is_in_fork, VarSet& chosen) const {
        if (branch.kind != Kind::If) return;
        is_in_fork |= forks_.contains(branch.label);
        for (const Block* arm : {&branch.body, &branch.otherwise})
            for (const Stmt& stmt : *arm) {
                if (const Var var = defined_by(stmt); var && is_in_fork) chosen.insert(var);
                add_chosen(stmt, is_in_fork, chosen);
            }
    }

    /// In an arm, it would keep the fork from being one.
    bool must_stay(const Stmt& stmt) const {
        if (stmt.kind == Kind::If && std::ranges::any_of(stmt.body, is_jump)) return true;
        const auto communicates = [&](const Stmt& inner) {
            return analysis::calls_routine(inner) && program_.routines.at(inner.callee).communication;
        };
        return is_jump(stmt) || communicates(stmt) || any_stmt(stmt.body, communicates) ||
               any_stmt(stmt.otherwise, communicates);
    }

    std::size_t end_of_uses(const Block& block, std::size_t branch) const {
        VarSet chosen;
        if (copied_ < most_copied_statements) add_chosen(block[branch], false, chosen);
        std::size_t end = branch + 1;
        for (std::size_t k = end; k < block.size() && !chosen.empty() && !must_stay(block[k]); ++k) {
            bool reads = false;
            std::erase_if(chosen, [&](const Var& var) {
                const First use = first_use(block[k], var);
                reads |= use == First::Read;
                return use == First::Defined;
            });
            if (!reads) continue;
            end = k + 1;
            if (const Var var = defined_by(block[k])) chosen.insert(var);
            add_chosen(block[k], true, chosen);
        }
        return end;
    }

    const Program& program_;
    const Forks& forks_;
    std::size_t copied_ = 0;
};

} // namespace

void branch_on_chosen_indices(Program& program, const std::string& head, const VarSet& inputs) {
    for (auto& [key, routine] : program.routines)
        for_each_block(routine.body, [](Block& block) {
            for (Stmt& stmt : block) stmt = as_branches(std::move(stmt), 0);
        });
    const Forks forks = find_forks(program, head, inputs);
    for (auto& [key, routine] : program.routines) Sinker(program, forks).sink(routine.body, 0);
}

} // namespace ebbtide::transform::sparse
