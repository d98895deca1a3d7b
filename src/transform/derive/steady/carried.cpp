#include "transform/derive/steady/carried.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <numeric>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool sets_whole_handle(const Stmt& stmt) { return sets_handle(stmt) && stmt.target->operands.empty(); }
Var source_of(const Stmt& stmt) { return stmt.kind == Kind::Bind && stmt.value ? stmt.value->var : nullptr; }

/// Whether, after the statement, the handle no longer leads to what it did.
bool forgets(const Stmt& stmt, const Var& handle) {
    const auto forgets_it = [&](const Block& block) {
        const auto first =
            std::ranges::find_if(block, [&](const Stmt& inner) { return mentions(inner, handle); });
        return first != block.end() && forgets(*first, handle);
    };
    if (stmt.kind == Kind::If)
        return forgets_it(stmt.body) && (same(stmt.value, is_bound(handle)) || forgets_it(stmt.otherwise));
    return sets_whole_handle(stmt) && stmt.target->var == handle && source_of(stmt) != handle;
}

bool is_set_before_use(const Block& block, const Var& handle) {
    for (const Stmt& stmt : block) {
        if (!mentions(stmt, handle)) continue;
        if (forgets(stmt, handle)) return true;
        bool uses_it = false;
        for_each_expr(stmt, [&](const Expr& expr) { uses_it |= variables_of(expr).contains(handle); });
        if (uses_it || !is_set_before_use(stmt.body, handle) || !is_set_before_use(stmt.otherwise, handle))
            return false;
    }
    return true;
}

/// Whether the block leaves the handle with no storage, if it gives it any: a function's result, say.
bool is_released_after_use(const Block& block, const Var& handle) {
    const auto last =
        std::find_if(block.rbegin(), block.rend(), [&](const Stmt& stmt) { return mentions(stmt, handle); });
    if (last == block.rend()) return true;
    if (sets_whole_handle(*last))
        return last->target->var == handle && last->kind != Kind::Allocate && !source_of(*last);
    if (last->kind != Kind::If) return false;
    const bool is_alone =
        std::none_of(std::next(last), block.rend(), [&](const Stmt& stmt) { return mentions(stmt, handle); });
    return (is_alone || forgets(*last, handle)) && is_released_after_use(last->body, handle) &&
           is_released_after_use(last->otherwise, handle);
}

bool wraps(const Expr& node) {
    return is_integer(node->type) &&
           (node->op == Op::Rem || node->op == Op::Modulo || node->op == Op::BitAnd);
}

/// Whether the integer grows without bound as one of `counts` does.
bool grows_with(const Expr& expr, const VarSet& counts) {
    if (!expr || !is_integer(expr->type) || wraps(expr) || expr->op == Op::Min) return false;
    if (expr->op == Op::Load) return counts.contains(expr->var);
    return std::ranges::any_of(expr->operands,
                               [&](const Expr& operand) { return grows_with(operand, counts); });
}

bool counts_up(const Stmt& assignment) {
    const Expr& value = assignment.value;
    const auto is_own = [&](std::size_t k) { return same(value->operands[k], assignment.target); };
    return assignment.accumulate || (value->op == Op::Add && (is_own(0) || is_own(1))) ||
           (value->op == Op::Sub && is_own(0));
}

/// `mod(count/10, 2)` repeats after 20.
Expr cycle_of(const Expr& node, const VarSet& counts) {
    const bool is_mask = node->op == Op::BitAnd;
    const std::size_t counted = is_mask && !grows_with(node->operands[0], counts) ? 1 : 0;
    Expr length = add(convert(node->operands[1 - counted], Type::I64), is_mask ? 1 : 0);
    for_each_node(node->operands[counted], [&](const Expr& part) {
        if (part->op == Op::Div && grows_with(part->operands[0], counts))
            length = mul(length, convert(part->operands[1], Type::I64));
    });
    return apply(Op::Max, {apply(Op::Abs, {length}), integer(1, Type::I64)});
}

void for_each_node_in(const Block& block, const std::function<void(const Stmt&, const Expr&)>& visit) {
    for_each_stmt(block, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) { visit(stmt, node); });
        });
    });
}

/// The test, remainder or subscript through which one of `steering` decides what a callee updates, or null.
const Stmt* steered_statement(const Derivation& derivation, const Stmt& call, VarSet steering,
                              const VarSet& active, std::set<std::string>& open) {
    const Routine& callee = derivation.program.routines.at(call.callee);
    if (!analysis::can_rewrite(callee) || !open.insert(call.callee).second) return nullptr;
    for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k)
        if (!is_real(call.arguments[k]->type) && !is_array(callee.parameters[k]) &&
            intersects(variables_of(call.arguments[k]), steering))
            steering.insert(callee.parameters[k]);
    const auto is_steered = [&](const Expr& expr) { return intersects(variables_of(expr), steering); };
    const auto may_be_state = [&](const Var& var) {
        return is_real(var->type) &&
               (var->scope == Scope::Global ? active.contains(var)
                                            : is_array(var) || var->storage != Storage::Value);
    };
    const Stmt* found = nullptr;
    any_stmt(callee.body, [&](const Stmt& stmt) {
        const bool is_plain = stmt.kind == Kind::Assign && !is_real(stmt.target->type);
        if (stmt.kind == Kind::If) {
            if (is_steered(stmt.value) &&
                std::ranges::any_of(derivation.effects.of(stmt).writes, may_be_state))
                found = &stmt;
            return found != nullptr;
        }
        const auto picks = [&](const Expr& node) {
            return (wraps(node) || (node->var && may_be_state(node->var))) &&
                   std::ranges::any_of(node->operands, is_steered);
        };
        for_each_expr(stmt, [&](const Expr& expr) {
            if (any_node(expr, picks)) found = &stmt;
        });
        if (is_plain && is_steered(stmt.value)) steering.insert(stmt.target->var);
        if (found == nullptr && analysis::calls_routine(stmt))
            found = steered_statement(derivation, stmt, steering, active, open);
        return found != nullptr;
    });
    open.erase(call.callee);
    return found;
}

void refuse_steered_callees(Derivation& derivation, const Block& iteration, const VarSet& steering,
                            const VarSet& active) {
    if (steering.empty()) return;
    for_each_stmt(iteration, [&](const Stmt& call) {
        std::set<std::string> open;
        if (!analysis::calls_routine(call)) return;
        if (const Stmt* steered = steered_statement(derivation, call, steering, active, open))
            derivation.refuse(
                steered->position,
                "what this updates depends on a counter or flag of the fixed-point loop that calls it",
                "make this test in the loop itself, or update in every iteration");
    });
}

} // namespace

bool mentions(const Stmt& stmt, const Var& var) { return variables_of(stmt).contains(var); }

bool has_alias_among(const VarSet& variables, const Var& var) {
    return std::ranges::any_of(variables, [&](const Var& other) { return may_alias(other, var); });
}

Handles classify_handles(const Block& iteration) {
    Handles handles;
    VarSet allocated;
    std::vector<std::pair<Var, Var>> bindings;
    for_each_stmt(iteration, [&](const Stmt& stmt) {
        if (!sets_whole_handle(stmt)) return;
        const Var& handle = stmt.target->var;
        if (stmt.kind == Kind::Allocate) allocated.insert(handle);
        if (source_of(stmt)) bindings.emplace_back(handle, source_of(stmt));
        if (is_set_before_use(iteration, handle) || is_released_after_use(iteration, handle)) return;
        handles.lasting.insert(handle);
        if (source_of(stmt)) handles.swapped.insert(handle);
    });
    for (std::size_t round = 0; round < bindings.size(); ++round)
        for (const auto& [handle, source] : bindings) {
            if (handles.lasting.contains(handle)) handles.lasting.insert(source);
            if (allocated.contains(source)) allocated.insert(handle);
        }
    for (const Var& handle : allocated)
        if (!handles.lasting.contains(handle)) handles.scratch.insert(handle);
    return handles;
}

bool Period::is_one() const { return phases.empty() && is_constant(factor, 1); }

Period find_period(Derivation& derivation, const Block& iteration, const VarSet& carried,
                   const Handles& handles, const VarSet& active) {
    const auto is_constant_place = [](const Expr& place) {
        return std::ranges::all_of(place->operands,
                                   [](const Expr& subscript) { return subscript->op == Op::Integer; });
    };
    std::set<Expr, ByStructure> phases;
    VarSet counts;
    VarSet steering;
    for (const Var& var : carried)
        if (!is_array(var) && (is_integer(var->type) || var->type == Type::Bool)) steering.insert(var);
    for_each_stmt(iteration, [&](const Stmt& stmt) {
        if (stmt.kind != Kind::Assign || is_real(stmt.target->type) || stmt.target->type == Type::Object ||
            !carried.contains(stmt.target->var) || !is_constant_place(stmt.target))
            return;
        steering.insert(stmt.target->var);
        if (!counts_up(stmt)) phases.insert(stmt.target);
    });
    // The rest count up, or are changed by a callee in a way that is not known to repeat.
    for (const Var& var : steering)
        if (is_integer(var->type)) counts.insert(var);
    for (const Expr& phase : phases) counts.erase(phase->var);
    for (std::size_t known = 0; known != counts.size() + steering.size();) {
        known = counts.size() + steering.size();
        for_each_stmt(iteration, [&](const Stmt& stmt) {
            if (stmt.kind != Kind::Assign || !grows_with(stmt.value, counts)) return;
            counts.insert(stmt.target->var);
            steering.insert(stmt.target->var);
        });
    }
    std::erase_if(phases, [&](const Expr& phase) { return counts.contains(phase->var); });

    std::int64_t fixed = 1;
    std::set<Expr, ByStructure> cycles;
    const auto grows = [&](const Expr& operand) { return grows_with(operand, counts); };
    for_each_node_in(iteration, [&](const Stmt& stmt, const Expr& node) {
        if (node->var && std::ranges::any_of(node->operands, grows))
            derivation.refuse(stmt.position,
                              "each iteration of the fixed-point loop uses another part of '" +
                                  node->var->name + "', so none can stand for the rest",
                              "keep the state in one place, or remove the FP-LOOP mark");
        // `count/2*2 == count` is a remainder too.
        const bool rounds = node->op == Op::Mul && std::ranges::any_of(node->operands, [&](const Expr& part) {
                                return part->op == Op::Div && grows(part);
                            });
        if (!(wraps(node) && std::ranges::any_of(node->operands, grows)) && !rounds) return;
        const Expr length = rounds ? cycle_of(apply(Op::Rem, {node, integer(2, node->type)}), counts)
                                   : cycle_of(node, counts);
        if (const auto known = integer_value(length))
            fixed = std::lcm(fixed, *known);
        else
            cycles.insert(length);
    });
    Period period{{phases.begin(), phases.end()}, integer(fixed, Type::I64)};
    for (const Expr& length : cycles) period.factor = mul(period.factor, length);
    for (const Var& handle : handles.swapped) period.phases.push_back(address(handle));

    // A phase that is passed on has its period already.
    for (const Expr& phase : phases) steering.erase(phase->var);
    refuse_steered_callees(derivation, iteration, steering, active);
    return period;
}

} // namespace ebbtide::transform
