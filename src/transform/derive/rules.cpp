#include "transform/derive/rules.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <numbers>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// An expression that takes part in infix arithmetic, so that the table reads like the formulas.
struct Term {
    Expr expr;
    Term like(double value) const { return {number(value, expr->type)}; }
};

Term of(Op op, const Term& a) { return {apply(op, {a.expr})}; }
Term of(Op op, const Term& a, const Term& b) { return {apply(op, {a.expr, b.expr})}; }
Term operator-(const Term& a) { return of(Op::Neg, a); }
Term operator+(const Term& a, const Term& b) { return of(Op::Add, a, b); }
Term operator-(const Term& a, const Term& b) { return of(Op::Sub, a, b); }
/// Keeps a product flat, with its constants first.
Term operator*(const Term& a, const Term& b) {
    if (b.expr->op == Op::Neg) return -(a * Term{b.expr->operands[0]});
    if (b.expr->op == Op::Mul) return a * Term{b.expr->operands[0]} * Term{b.expr->operands[1]};
    return b.expr->op == Op::Real && !variables_of(a.expr).empty() ? b * a : of(Op::Mul, a, b);
}
Term operator/(const Term& a, const Term& b) { return of(Op::Div, a, b); }
Term operator+(double a, const Term& b) { return b.like(a) + b; }
Term operator-(double a, const Term& b) { return b.like(a) - b; }
Term operator-(const Term& a, double b) { return a - a.like(b); }
Term operator*(double a, const Term& b) { return b.like(a) * b; }
Term when(const Term& test, const Term& a, const Term& b) { return {select(test.expr, a.expr, b.expr)}; }
Term only_if(const Term& test, const Term& value) { return when(test, value, value.like(0)); }
Term unless_zero(const Term& x, const Term& value) {
    return when(of(Op::Equal, x, x.like(0)), value.like(0), value);
}
Term over(const Term& numerator, const Term& denominator) {
    return unless_zero(denominator, numerator / denominator);
}
Term sqrt(const Term& a) { return of(Op::Sqrt, a); }

/// The operands, the result, and the weight.
struct Point {
    Term a, b, r, w;
};

Term power_by_base(const Point& p) {
    const auto& [a, b, r, w] = p;
    const bool constant = b.expr->op == Op::Integer || b.expr->op == Op::Real;
    const bool whole =
        is_integer(b.expr->type) || (constant && b.expr->real == static_cast<int>(b.expr->real));
    const Term factor{convert(b.expr, a.expr->type)};
    if (whole) return unless_zero(b, factor * of(Op::Pow, a, b - 1) * w);
    // The power itself is at hand, and a second one would cost as much.
    return when(of(Op::Equal, a, a.like(0)), only_if(of(Op::Equal, b, b.like(1)), w), b * r / a * w);
}

Term remainder_by_divisor(const Point& p) { return -(of(Op::Round, (p.a - p.r) / p.b) * p.w); }
Term with_sign_of(const Term& a, const Term& w) { return when(of(Op::GreaterEqual, a, a.like(0)), w, -w); }
Term gaussian(const Point& p) { return 2 * std::numbers::inv_sqrtpi * of(Op::Exp, -(p.a * p.a)) * p.w; }

using Partial = Term (*)(const Point&);
struct Rule {
    Partial first;
    Partial second = nullptr;
    Partial third = nullptr;
};

#define PARTIAL(formula)                                                                                     \
    [](const Point& p) -> Term {                                                                             \
        [[maybe_unused]] const auto& [a, b, r, w] = p;                                                       \
        return formula;                                                                                      \
    }

const std::map<Op, Rule>& rules() {
    using std::numbers::ln10, std::numbers::ln2;
    // clang-format off
    static const std::map<Op, Rule> table = {
        {Op::Neg,      {PARTIAL(-w)}},
        {Op::Add,      {PARTIAL(w), PARTIAL(w)}},
        {Op::Sub,      {PARTIAL(w), PARTIAL(-w)}},
        {Op::Mul,      {PARTIAL(b * w), PARTIAL(a * w)}},
        {Op::Div,      {PARTIAL(w / b), PARTIAL(-(is_constant(a.expr, 1) ? r * r * w : r * (w / b)))}},
        {Op::Fma,      {PARTIAL(b * w), PARTIAL(a * w), PARTIAL(w)}},
        {Op::Rem,      {PARTIAL(w), remainder_by_divisor}},
        {Op::Modulo,   {PARTIAL(w), remainder_by_divisor}},
        {Op::Pow,      {power_by_base, PARTIAL(only_if(of(Op::Greater, a, a.like(0)), r * of(Op::Log, a) * w))}},
        {Op::Min,      {PARTIAL(only_if(of(Op::LessEqual, a, b), w)), PARTIAL(when(of(Op::LessEqual, a, b), w.like(0), w))}},
        {Op::Max,      {PARTIAL(only_if(of(Op::GreaterEqual, a, b), w)), PARTIAL(when(of(Op::GreaterEqual, a, b), w.like(0), w))}},
        {Op::Abs,      {PARTIAL(with_sign_of(a, w))}},
        {Op::CopySign, {PARTIAL(of(Op::CopySign, b.like(1), b) * with_sign_of(a, w))}},
        {Op::Sqrt,     {PARTIAL(unless_zero(r, w / (2 * r)))}},
        {Op::Cbrt,     {PARTIAL(unless_zero(r, w / (3 * r * r)))}},
        {Op::Hypot,    {PARTIAL(unless_zero(r, a / r * w)), PARTIAL(unless_zero(r, b / r * w))}},
        {Op::Exp,      {PARTIAL(r * w)}},
        {Op::Exp2,     {PARTIAL(ln2 * r * w)}},
        {Op::Expm1,    {PARTIAL(of(Op::Exp, a) * w)}},
        {Op::Log,      {PARTIAL(w / a)}},
        {Op::Log2,     {PARTIAL(w / (ln2 * a))}},
        {Op::Log10,    {PARTIAL(w / (ln10 * a))}},
        {Op::Log1p,    {PARTIAL(w / (1 + a))}},
        {Op::Sin,      {PARTIAL(of(Op::Cos, a) * w)}},
        {Op::Cos,      {PARTIAL(-(of(Op::Sin, a) * w))}},
        {Op::Tan,      {PARTIAL((1 + r * r) * w)}},
        {Op::Asin,     {PARTIAL(over(w, sqrt((1 - a) * (1 + a))))}},
        {Op::Acos,     {PARTIAL(over(-w, sqrt((1 - a) * (1 + a))))}},
        {Op::Atan,     {PARTIAL(w / (1 + a * a))}},
        {Op::Atan2,    {PARTIAL(over(b * w, a * a + b * b)), PARTIAL(over(-(a * w), a * a + b * b))}},
        {Op::Sinh,     {PARTIAL(of(Op::Cosh, a) * w)}},
        {Op::Cosh,     {PARTIAL(of(Op::Sinh, a) * w)}},
        {Op::Tanh,     {PARTIAL((1 - r * r) * w)}},
        {Op::Asinh,    {PARTIAL(w / of(Op::Hypot, a, a.like(1)))}},
        {Op::Acosh,    {PARTIAL(over(w, sqrt((a - 1) * (1 + a))))}},
        {Op::Atanh,    {PARTIAL(w / ((1 - a) * (1 + a)))}},
        {Op::Erf,      {gaussian}},
        {Op::Erfc,     {PARTIAL(-gaussian(p))}},
    };
    // clang-format on
    return table;
}

} // namespace

Expr times_partial(const Expr& node, std::size_t operand, const Expr& weight) {
    if (node->op == Op::Convert) return weight;
    const Rule& rule = rules().at(node->op);
    const Partial partial = operand == 0 ? rule.first : operand == 1 ? rule.second : rule.third;
    const Expr second = node->operands.size() > 1 ? node->operands[1] : nullptr;
    return partial({{node->operands[0]}, {second}, {node}, {weight}}).expr;
}

} // namespace ebbtide::transform
