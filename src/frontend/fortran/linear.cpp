#include "frontend/fortran/linear.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

using ir::Expr;
using ir::Op;

/// Larger constants stay as they are written, so that no product here overflows.
std::optional<std::int64_t> small_value(const Expr& expr) {
    const auto value = ir::integer_value(expr);
    return value && *value > -(1 << 30) && *value < (1 << 30) ? value : std::nullopt;
}

void gather(const Expr& expr, std::int64_t factor, Linear& sum) {
    const std::vector<Expr>& operands = expr->operands;
    if (small_value(expr)) {
        sum.constant += factor * expr->integer;
        return;
    }
    if (expr->op == Op::Add || expr->op == Op::Sub) {
        gather(operands[0], factor, sum);
        return gather(operands[1], expr->op == Op::Add ? factor : -factor, sum);
    }
    if (expr->op == Op::Neg) return gather(operands[0], -factor, sum);
    if (expr->op == Op::Convert && ir::is_signed(operands[0]->type) && operands[0]->type < expr->type)
        return gather(operands[0], factor, sum);
    if (expr->op == Op::Mul)
        for (const int side : {0, 1})
            if (const auto scale = small_value(operands[side]);
                scale && std::abs(factor * *scale) < (1 << 30))
                return gather(operands[1 - side], factor * *scale, sum);
    const auto like =
        std::ranges::find_if(sum.terms, [&](const auto& term) { return ir::same(term.first, expr); });
    if (like == sum.terms.end())
        sum.terms.emplace_back(expr, factor);
    else
        like->second += factor;
}

Expr expression_of(const Linear& sum, ir::Type type) {
    const bool constant_leads =
        std::ranges::none_of(sum.terms, [](const auto& term) { return term.second > 0; });
    Expr result = ir::integer(constant_leads ? sum.constant : 0, type);
    for (const Op op : {Op::Add, Op::Sub})
        for (const auto& [term, factor] : sum.terms)
            if ((factor > 0) == (op == Op::Add))
                result = ir::apply(op, {result, ir::mul(ir::integer(std::abs(factor), type), term)});
    return constant_leads ? result : ir::add(result, sum.constant);
}

} // namespace

Linear linear_form(const Expr& expr) {
    Linear sum;
    gather(expr, 1, sum);
    std::erase_if(sum.terms, [](const auto& term) { return term.second == 0; });
    return sum;
}

Expr tidy(const Expr& expr) { return expression_of(linear_form(expr), std::max(expr->type, ir::Type::I32)); }

std::optional<std::int64_t> difference(const Expr& a, const Expr& b) {
    return a && b ? ir::integer_value(tidy(ir::sub(a, b))) : std::nullopt;
}

bool provably_equal(const Expr& a, const Expr& b) { return difference(a, b) == 0; }

Expr trip_count(const Expr& first, const Expr& last, const Expr& step) {
    const Expr span = ir::add(ir::sub(last, first), step);
    const auto stride = small_value(step);
    if (!stride || *stride == 0) return ir::divide(tidy(span), step);
    Linear sum = linear_form(*stride < 0 ? ir::neg(span) : span);
    const std::int64_t divisor = std::abs(*stride);
    if (std::ranges::any_of(sum.terms, [&](const auto& term) { return term.second % divisor != 0; }))
        return ir::divide(expression_of(sum, span->type), ir::integer(divisor));
    for (auto& [term, factor] : sum.terms) factor /= divisor;
    sum.constant = (sum.constant - (sum.constant % divisor + divisor) % divisor) / divisor;
    return expression_of(sum, span->type);
}

Expr clamped(const Expr& extent) {
    const Linear sum = linear_form(extent);
    const bool plain = sum.constant >= 0 && std::ranges::all_of(sum.terms, [](const auto& term) {
                           return term.second > 0 || term.first->op == Op::LowerBound;
                       });
    return plain ? extent : ir::apply(Op::Max, {extent, ir::integer(0)});
}

Expr unclamped(const Expr& first, const Expr& last) {
    const Linear sum = linear_form(last);
    if (sum.terms.size() != 1 || sum.terms[0].second != 1) return last;
    const Expr& term = sum.terms[0].first;
    const bool empty_when_clamped = small_value(first) && first->integer > sum.constant;
    if (term->op != Op::Max || !ir::is_constant(term->operands[1], 0) || !empty_when_clamped) return last;
    return tidy(ir::add(term->operands[0], sum.constant));
}

} // namespace ebbtide::frontend::fortran
