#include "transform/derive/chain_rule.h"

#include "analysis/activity.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/rules.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// Cheaper to repeat than to name.
bool is_simple(const Expr& expr) {
    return expr->op == Op::Load || expr->op == Op::Real ||
           (expr->op == Op::Neg && is_simple(expr->operands[0]));
}

bool is_positive(const Expr& expr);

bool is_not_negative(const Expr& expr) {
    const auto& operands = expr->operands;
    switch (expr->op) {
    case Op::Abs:
    case Op::Hypot:
    case Op::Exp:
    case Op::Sqrt: return true;
    case Op::Pow: return is_constant(operands[1], 2) || is_not_negative(operands[0]);
    case Op::Mul: return same(operands[0], operands[1]) || std::ranges::all_of(operands, is_not_negative);
    case Op::Add: return std::ranges::all_of(operands, is_not_negative);
    case Op::Max: return std::ranges::any_of(operands, is_not_negative);
    default: return expr->op == Op::Real && expr->real >= 0;
    }
}

/// As `1 + x*x` is.
bool is_positive(const Expr& expr) {
    if (expr->op == Op::Real) return expr->real > 0;
    if (expr->op == Op::Sqrt) return is_positive(expr->operands[0]);
    const bool grows =
        expr->op == Op::Max || expr->op == Op::Hypot || (expr->op == Op::Add && is_not_negative(expr));
    return grows && std::ranges::any_of(expr->operands, is_positive);
}

/// `weight == 0 ? 0 : value`, sharing a test for zero that `value` already makes.
Expr zero_if_zero(const Expr& weight, const Expr& value) {
    const Expr magnitude = weight->op == Op::Neg ? weight->operands[0] : weight;
    const Expr unweighted = apply(Op::Equal, {magnitude, number(0, weight->type)});
    if (value->op == Op::Select && is_constant(value->operands[1], 0))
        return select(apply(Op::Or, {unweighted, value->operands[0]}), value->operands[1],
                      value->operands[2]);
    return select(unweighted, number(0, value->type), value);
}

} // namespace

ChainRule::ChainRule(Shadows& shadows, const Block& body, const analysis::EffectAnalysis& effects)
    : shadows_(shadows) {
    for_each_stmt(body, [&](const Stmt& stmt) {
        if (is_loop(stmt)) changing_.merge(effects.of(stmt).writes);
    });
    // Following values through arrays would put guards in every linear stencil, so that is done only where
    // something can discard them.
    const bool discards = any_stmt(body, [](const Stmt& stmt) {
        return any_node(stmt.value, [&](const Expr& node) {
            const bool picks = is_real(node->type) && (node->op == Op::Min || node->op == Op::Max);
            return picks || (stmt.kind == Kind::If &&
                             (is_real(node->type) || (node->op == Op::Load && is_array(node->var))));
        });
    });
    for (std::size_t known = 1; known != unbounded_.size();) {
        known = unbounded_.size();
        for_each_stmt(body, [&](const Stmt& stmt) {
            if (!stmt.target || !is_real(stmt.target->type) || (is_array(stmt.target->var) && !discards))
                return;
            if (stmt.kind == Kind::Call || (stmt.kind == Kind::Assign && may_be_infinite(stmt.value)))
                unbounded_.insert(stmt.target->var);
        });
    }
}

/// A coefficient such as a grid spacing: if it is singular, then so is the whole computation.
bool ChainRule::is_fixed(const Expr& expr) const {
    return !any_node(expr, [&](const Expr& node) {
        return node->op == Op::Load && node->var->scope != Scope::Constant &&
               (is_array(node->var) || shadows_.is_active(node->var) || changing_.contains(node->var));
    });
}

bool ChainRule::may_be_infinite(const Expr& expr) const {
    if (!is_real(expr->type)) return false;
    const auto& operands = expr->operands;
    const auto is_safe = [&](const Expr& operand) { return is_fixed(operand) || is_positive(operand); };
    bool singular = false;
    switch (expr->op) {
    case Op::Load: return unbounded_.contains(expr->var);
    case Op::Div:
    case Op::Rem:
    case Op::Modulo: singular = !is_safe(operands[1]); break;
    case Op::Pow:
        singular = !is_safe(operands[0]) && !(integer_value(operands[1]) > 0 || is_constant(operands[1], 2));
        break;
    case Op::Sqrt: singular = !is_fixed(operands[0]) && !is_not_negative(operands[0]); break;
    case Op::Exp:
        singular =
            !is_fixed(expr) && !(operands[0]->op == Op::Neg && is_not_negative(operands[0]->operands[0]));
        break;
    case Op::Log:
    case Op::Log2:
    case Op::Log10: singular = !is_safe(operands[0]); break;
    case Op::Log1p:
    case Op::Exp2:
    case Op::Expm1:
    case Op::Sinh:
    case Op::Cosh:
    case Op::Asin:
    case Op::Acos:
    case Op::Acosh:
    case Op::Atanh: singular = !is_fixed(expr); break;
    default: break;
    }
    return singular ||
           std::ranges::any_of(operands, [&](const Expr& operand) { return may_be_infinite(operand); });
}

Expr ChainRule::named(const Expr& value, const Position& position, Block& before) {
    if (is_simple(value)) return value;
    if (value->op == Op::Neg) return neg(named(value->operands[0], position, before));
    const Expr name = load(shadows_.temporary(value->type));
    before.push_back(assign(name, value, position));
    return name;
}

/// Names `weight` if the result would repeat it.
Expr ChainRule::weighted(const Expr& node, std::size_t operand, Expr& weight, const Position& position,
                         Block& before) {
    if (node->op == Op::Convert || node->op == Op::Neg || node->op == Op::Add || node->op == Op::Sub)
        return times_partial(node, operand, weight);
    // The compiler takes the division out of the loop.
    if (node->op == Op::Div && operand == 0 && is_fixed(node->operands[1]) &&
        !is_constant(node->operands[1], 1))
        return times_partial(mul(node->operands[0], divide(number(1, node->type), node->operands[1])), 0,
                             weight);
    const Expr probe = load(temporary("weight", weight->type));
    const Expr partial = times_partial(node, operand, probe);
    int uses = 0;
    for_each_node(partial, [&](const Expr& part) { uses += part->var == probe->var ? 1 : 0; });
    // These return their other operand for a NaN. The rule's test is false then, which picks the second.
    if ((node->op == Op::Min || node->op == Op::Max) && may_be_infinite(node->operands[1])) {
        weight = named(weight, position, before);
        const Expr is_nan = apply(Op::NotEqual, {node->operands[1], node->operands[1]});
        return select(is_nan, operand == 0 ? weight : number(0, weight->type),
                      times_partial(node, operand, weight));
    }
    const bool guarded = guarding_ && may_be_infinite(partial);
    guards_made_ += guarded ? 1 : 0;
    if (guarded || uses > 1) weight = named(weight, position, before);
    const Expr value = times_partial(node, operand, weight);
    return guarded ? zero_if_zero(weight, value) : value;
}

Expr ChainRule::tangent(const Expr& expr, const Position& position, Block& before) {
    if (expr->op == Op::Load) return shadows_.is_active(expr->var) ? shadows_.of(expr) : nullptr;
    Expr sum;
    for (std::size_t k = 0; k < expr->operands.size(); ++k) {
        Expr inner =
            analysis::passes_derivative(expr, k) ? tangent(expr->operands[k], position, before) : nullptr;
        if (!inner) continue;
        const Expr term = convert(weighted(expr, k, inner, position, before), expr->type);
        sum = sum ? add(sum, term) : term;
    }
    return sum;
}

void ChainRule::propagate(const Expr& node, Expr weight, Increments& increments) {
    if (node->op == Op::Load) {
        const Expr element = shadows_.of(node);
        const auto known =
            std::ranges::find_if(increments.sums, [&](const auto& sum) { return same(sum.first, element); });
        if (known == increments.sums.end())
            increments.sums.emplace_back(element, weight);
        else if (same(known->second, weight))
            known->second = times_partial(mul(node, number(2, node->type)), 0, weight);
        else
            known->second = add(known->second, weight);
        return;
    }
    std::vector<std::size_t> active;
    for (std::size_t k = 0; k < node->operands.size(); ++k)
        if (analysis::passes_derivative(node, k) && shadows_.is_active(node->operands[k]))
            active.push_back(k);
    if (active.size() > 1) weight = named(weight, increments.position, increments.before);
    if (node->op == Op::Mul && active.size() == 2 && same(node->operands[0], node->operands[1])) {
        const Expr square = apply(Op::Pow, {node->operands[0], integer(2)});
        return propagate(node->operands[0],
                         weighted(square, 0, weight, increments.position, increments.before), increments);
    }
    for (const std::size_t k : active) {
        const Expr inner = weighted(node, k, weight, increments.position, increments.before);
        propagate(node->operands[k], convert(inner, node->operands[k]->type), increments);
    }
}

Block ChainRule::adjoint(const Expr& expr, const Expr& weight, const Position& position) {
    Increments increments{position};
    if (shadows_.is_active(expr)) propagate(expr, weight, increments);
    for (const auto& [element, sum] : increments.sums)
        increments.before.push_back(accumulate(element, sum, position));
    return std::move(increments.before);
}

Block ChainRule::adjoint(const Stmt& assignment, Guards guards) {
    guards_made_ = 0;
    Block result = reversed(assignment);
    // Under these a weight can vanish although the seed does not.
    const bool absorbs = any_node(assignment.value, [](const Expr& node) {
        return node->op == Op::Min || node->op == Op::Max || (node->op >= Op::Exp && node->op <= Op::Expm1) ||
               node->op == Op::Cosh || node->op == Op::Sinh ||
               (node->op == Op::Pow && !integer_value(node->operands[1])) || node->op == Op::Tanh ||
               node->op == Op::Atan;
    });
    if (guards == Guards::Selects || guards_made_ < 2 || absorbs) return result;
    guarding_ = false;
    result = reversed(assignment);
    guarding_ = true;
    const Expr seed = shadows_.of(assignment.target);
    return {if_then(apply(Op::NotEqual, {seed, number(0, seed->type)}), std::move(result), {},
                    assignment.position)};
}

Block ChainRule::reversed(const Stmt& assignment) {
    const Expr seed = shadows_.of(assignment.target);
    const Position& position = assignment.position;
    const Expr zero = number(0, seed->type);
    const bool overlaps = any_node(assignment.value, [&](const Expr& node) {
        return node->op == Op::Load && may_alias(node->var, assignment.target->var) &&
               !same(node, assignment.target);
    });
    if (overlaps) {
        // An increment may land on the seed itself, so the seed is taken out first.
        const Expr copy = load(shadows_.temporary(seed->type));
        Block result{assign(copy, seed, position)};
        if (!assignment.accumulate) result.push_back(assign(seed, zero, position));
        append(result, adjoint(assignment.value, copy, position));
        return result;
    }
    Block result = adjoint(assignment.value, seed, position);
    Stmt own = assign(seed, zero, position);
    const auto is_own = [&](const Stmt& stmt) { return same(stmt.target, seed); };
    if (const auto found = std::ranges::find_if(result, is_own); found != result.end()) {
        own.value = assignment.accumulate ? add(seed, found->value) : found->value;
        result.erase(found);
    } else if (assignment.accumulate) {
        return result;
    }
    if (!same(own.value, seed)) result.push_back(std::move(own));
    return result;
}

} // namespace ebbtide::transform
