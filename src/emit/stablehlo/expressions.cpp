#include "emit/stablehlo/tracer.h"
#include "ir/build.h"
#include "ir/interpreter/arithmetic.h"
#include "ir/ops.h"
#include "ir/quotes.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace ebbtide::emit::stablehlo {
using namespace ir;
namespace {

const std::map<Op, const char*> operations = {{Op::Neg, "negate"},
                                              {Op::Add, "add"},
                                              {Op::Sub, "subtract"},
                                              {Op::Mul, "multiply"},
                                              {Op::Div, "divide"},
                                              {Op::Rem, "remainder"},
                                              {Op::Min, "minimum"},
                                              {Op::Max, "maximum"},
                                              {Op::Abs, "abs"},
                                              {Op::Not, "not"},
                                              {Op::And, "and"},
                                              {Op::Or, "or"},
                                              {Op::BitNot, "not"},
                                              {Op::BitAnd, "and"},
                                              {Op::BitOr, "or"},
                                              {Op::BitXor, "xor"},
                                              {Op::Sqrt, "sqrt"},
                                              {Op::Cbrt, "cbrt"},
                                              {Op::Exp, "exponential"},
                                              {Op::Expm1, "exponential_minus_one"},
                                              {Op::Log, "log"},
                                              {Op::Log1p, "log_plus_one"},
                                              {Op::Sin, "sine"},
                                              {Op::Cos, "cosine"},
                                              {Op::Tan, "tan"},
                                              {Op::Atan2, "atan2"},
                                              {Op::Tanh, "tanh"},
                                              {Op::Floor, "floor"},
                                              {Op::Ceil, "ceil"},
                                              {Op::Round, "round_nearest_afz"},
                                              {Op::Rint, "round_nearest_even"},
                                              {Op::Asin, "chlo.asin"},
                                              {Op::Acos, "chlo.acos"},
                                              {Op::Atan, "chlo.atan"},
                                              {Op::Sinh, "chlo.sinh"},
                                              {Op::Cosh, "chlo.cosh"},
                                              {Op::Asinh, "chlo.asinh"},
                                              {Op::Acosh, "chlo.acosh"},
                                              {Op::Atanh, "chlo.atanh"},
                                              {Op::Erf, "chlo.erf"},
                                              {Op::Erfc, "chlo.erfc"}};

const std::map<Op, const char*> directions = {{Op::Less, "LT"},    {Op::LessEqual, "LE"},
                                              {Op::Greater, "GT"}, {Op::GreaterEqual, "GE"},
                                              {Op::Equal, "EQ"},   {Op::NotEqual, "NE"}};

Tensor whole_power(Builder& out, const Tensor& base, std::int64_t exponent) {
    const Tensor one = out.filled(1, base.type, base.shape);
    if (exponent < 0) return out.map("divide", {one, whole_power(out, base, -exponent)});
    if (exponent <= 1) return exponent == 0 ? one : base;
    const Tensor half = whole_power(out, base, exponent / 2), square = out.map("multiply", {half, half});
    return exponent % 2 == 0 ? square : out.map("multiply", {square, base});
}

bool is_wide(Type type) { return is_integer(type) && bytes_of(type) >= 4; }

} // namespace

Levels levels_of(const Value& value) {
    if (const auto* field = std::get_if<Field>(&value)) return field->levels;
    Levels levels;
    for (const auto& [level, slope] : std::get<Affine>(value).slopes) levels.push_back(level);
    return levels;
}

Levels joined(const Levels& a, const Levels& b) {
    Levels all;
    std::ranges::set_union(a, b, std::back_inserter(all));
    return all;
}

std::optional<std::int64_t> constant_of(const Value& value) {
    const auto* affine = std::get_if<Affine>(&value);
    return affine && affine->is_constant() ? std::optional(affine->constant) : std::nullopt;
}

void Tracer::refuse(const std::string& cause, const std::string& remedy) const {
    throw Refusal(position, "StableHLO cannot express this: " + cause, remedy);
}

Levels Tracer::all_levels() const {
    Levels levels(counts_.size());
    std::iota(levels.begin(), levels.end(), 0);
    return levels;
}

Shape Tracer::shape_of(const Levels& levels) const {
    Shape shape;
    for (const int level : levels) shape.push_back(counts_[level]);
    return shape;
}

std::optional<std::pair<std::int64_t, std::int64_t>> Tracer::range_of(const Affine& affine) const {
    if (!affine.shift.name.empty() && !affine.shift_range) return std::nullopt;
    auto [low, high] = affine.shift_range.value_or(std::pair<std::int64_t, std::int64_t>{});
    for (const auto& [level, slope] : affine.slopes) (slope < 0 ? low : high) += slope * (counts_[level] - 1);
    return std::pair(low + affine.constant, high + affine.constant);
}

Tensor Tracer::tensor_of(const Value& value, Type type, const Levels& levels) {
    const Shape shape = shape_of(levels);
    if (const auto* field = std::get_if<Field>(&value)) {
        Shape places;
        for (const int level : field->levels)
            places.push_back(std::ranges::find(levels, level) - levels.begin());
        return out.broadcast(out.convert(field->tensor, type), shape, places);
    }
    const auto& affine = std::get<Affine>(value);
    if (affine.is_constant())
        return out.broadcast(is_real(type) ? out.constant(static_cast<double>(affine.constant), type)
                                           : out.integer(affine.constant, type),
                             shape, {});
    const Levels own = levels_of(value);
    Tensor start = out.integer(affine.constant);
    if (!affine.shift.name.empty())
        start = affine.constant == 0 ? affine.shift : out.map("add", {affine.shift, start});
    Tensor sum = out.broadcast(start, shape_of(own), {});
    for (const auto& [level, slope] : affine.slopes) {
        Tensor steps = out.iota(counts_[level]);
        if (slope != 1)
            steps = out.map("multiply", {steps, out.broadcast(out.integer(slope), steps.shape, {})});
        sum = out.map("add", {sum, tensor_of(Field{steps, {level}}, Type::I64, own)});
    }
    return tensor_of(Field{sum, own}, type, levels);
}

/// `a + factor*b`
Affine Tracer::combined(const Affine& a, std::int64_t factor, const Affine& b) {
    Affine sum = a;
    sum.constant += factor * b.constant;
    for (const auto& [level, slope] : b.slopes) {
        sum.slopes[level] += factor * slope;
        if (sum.slopes[level] == 0) sum.slopes.erase(level);
    }
    if (b.shift.name.empty() || factor == 0) return sum;
    const Tensor scaled = factor == 1 ? b.shift : out.map("multiply", {b.shift, out.integer(factor)});
    sum.shift = a.shift.name.empty() ? scaled : out.map("add", {a.shift, scaled});
    sum.shift_range.reset();
    if (b.shift_range && (a.shift.name.empty() || a.shift_range)) {
        const auto [low, high] = a.shift_range.value_or(std::pair<std::int64_t, std::int64_t>{});
        const std::int64_t one = factor * b.shift_range->first, other = factor * b.shift_range->second;
        sum.shift_range = {low + std::min(one, other), high + std::max(one, other)};
    }
    return sum;
}

std::optional<Value> Tracer::evaluate_affine(const Expr& expr, const std::vector<Value>& operands) {
    if (is_real(expr->type) ||
        !std::ranges::all_of(operands, [](const Value& x) { return std::holds_alternative<Affine>(x); }))
        return std::nullopt;
    const auto& a = std::get<Affine>(operands.front());
    const auto& b = std::get<Affine>(operands.back());
    const Op op = expr->op;
    if (std::ranges::all_of(operands, [](const Value& x) { return constant_of(x).has_value(); })) {
        if ((op == Op::Div || op == Op::Rem || op == Op::Modulo) && b.constant == 0) return Affine{};
        std::vector<interpreter::Cell> cells;
        cells.reserve(operands.size());
        for (const Value& operand : operands)
            cells.push_back({.integer = std::get<Affine>(operand).constant});
        return Affine{interpreter::compute(*expr, cells.data()).integer};
    }
    if (!is_wide(expr->operands[0]->type) || expr->operands[0]->type == Type::U32) return std::nullopt;
    if (op == Op::Convert && is_wide(expr->type) && expr->type != Type::U32) return a;
    if (op == Op::Neg) return combined({}, -1, a);
    if (op == Op::Add || op == Op::Sub) return combined(a, op == Op::Add ? 1 : -1, b);
    if (op == Op::Mul && (a.is_constant() || b.is_constant()))
        return a.is_constant() ? combined({}, a.constant, b) : combined({}, b.constant, a);
    if (op < Op::Less || op > Op::GreaterEqual || !is_signed(expr->operands[0]->type)) return std::nullopt;
    const auto range = range_of(op <= Op::LessEqual ? combined(b, -1, a) : combined(a, -1, b));
    const std::int64_t least = op == Op::Less || op == Op::Greater ? 1 : 0;
    if (!range || (range->first < least && range->second >= least)) return std::nullopt;
    return Affine{range->first >= least ? 1 : 0};
}

Tensor Tracer::apply(const Expr& expr, const std::vector<Tensor>& x) {
    const Op op = expr->op;
    const auto number = [&](double value) { return out.filled(value, x[0].type, x[0].shape); };
    const auto is_negative = [&](const Tensor& value) { return out.compare("LT", value, number(0)); };
    if (op == Op::Abs && is_unsigned(expr->type)) return x[0];
    if (operations.contains(op)) return out.map(operations.at(op), x);
    if (directions.contains(op)) return out.compare(directions.at(op), x[0], x[1]);
    switch (op) {
    case Op::Convert:
        return expr->type == Type::Bool ? out.compare("NE", x[0], number(0)) : out.convert(x[0], expr->type);
    case Op::Select: return out.select(x[0], x[1], x[2]);
    case Op::Pow: {
        const Expr& exponent = expr->operands[1];
        if (exponent->op == Op::Integer) return whole_power(out, x[0], exponent->integer);
        return out.map("power", {x[0], out.convert(x[1], expr->type)});
    }
    case Op::Modulo: {
        const Tensor rest = out.map("remainder", x);
        const Tensor wraps = out.map("and", {out.compare("NE", rest, number(0)),
                                             out.map("xor", {is_negative(rest), is_negative(x[1])})});
        return out.select(wraps, out.map("add", {rest, x[1]}), rest);
    }
    case Op::CopySign: {
        const Tensor size = out.map("abs", {x[0]});
        // The reciprocal tells the two zeros apart.
        const Tensor sign =
            is_real(expr->type) ? out.map("add", {x[1], out.map("divide", {number(1), x[1]})}) : x[1];
        return out.select(is_negative(sign), out.map("negate", {size}), size);
    }
    case Op::ShiftLeft: return out.map("shift_left", {x[0], out.convert(x[1], expr->type)});
    case Op::ShiftRight:
        return out.map(is_signed(expr->type) ? "shift_right_arithmetic" : "shift_right_logical",
                       {x[0], out.convert(x[1], expr->type)});
    case Op::Hypot:
        return out.map("sqrt", {out.map("add", {whole_power(out, x[0], 2), whole_power(out, x[1], 2)})});
    case Op::Fma: return out.map("add", {out.map("multiply", {x[0], x[1]}), x[2]});
    case Op::Exp2: return out.map("power", {number(2), x[0]});
    case Op::Log2: return out.map("divide", {out.map("log", x), number(std::numbers::ln2)});
    case Op::Log10: return out.map("divide", {out.map("log", x), number(std::numbers::ln10)});
    case Op::Trunc: return out.select(is_negative(x[0]), out.map("ceil", x), out.map("floor", x));
    default: refuse("it has no " + std::string(info(op).name), "write it with other functions");
    }
}

Value Tracer::query(const Expr& expr) {
    const bool is_set = state.pointers.contains(expr->var) && state.pointers.at(expr->var).buffer >= 0;
    if (expr->op == Op::IsBound)
        return Affine{
            is_set || (!is_handle(expr->var) && (is_array(expr->var) || state.scalars.contains(expr->var)))
                ? 1
                : 0};
    const Pointer& pointer = pointer_of(expr->var);
    const auto d = static_cast<std::size_t>(expr->integer);
    if (expr->op == Op::UpperBound && pointer.extent[d] < 0)
        throw NotKnown{position, "the extent of " + in_quotes(expr->var->name)};
    return Affine{pointer.lower[d] + (expr->op == Op::UpperBound ? pointer.extent[d] - 1 : 0)};
}

Value Tracer::both(const Value& a, const Value& b) {
    if (const auto first = constant_of(a)) return *first != 0 ? b : a;
    if (constant_of(b)) return both(b, a);
    const Levels levels = joined(levels_of(a), levels_of(b));
    return Field{out.map("and", {tensor_of(a, Type::Bool, levels), tensor_of(b, Type::Bool, levels)}),
                 levels};
}

Value Tracer::evaluate(const Expr& expr) {
    if (expr->op == Op::Integer) return Affine{expr->integer};
    if (expr->op == Op::Real) return Field{out.constant(expr->real, expr->type), {}};
    if (expr->op == Op::Load) return read(expr);
    if (expr->op >= Op::LowerBound && expr->op <= Op::IsBound) return query(expr);
    if (expr->op < Op::Convert) refuse("it is code for the host", "move it out of the head");
    std::vector<Value> operands{evaluate(expr->operands[0])};
    const std::optional<std::int64_t> first = constant_of(operands[0]);
    if (first && expr->op == Op::Select) return evaluate(expr->operands[*first != 0 ? 1 : 2]);
    if (first && (expr->op == Op::And || expr->op == Op::Or))
        return (*first != 0) == (expr->op == Op::And) ? evaluate(expr->operands[1]) : operands[0];
    for (std::size_t k = 1; k < expr->operands.size(); ++k) operands.push_back(evaluate(expr->operands[k]));
    if (expr->op == Op::And) return both(operands[0], operands[1]);
    if (std::optional<Value> affine = expr->op == Op::Select ? std::nullopt : evaluate_affine(expr, operands))
        return *affine;
    Levels levels;
    for (const Value& operand : operands) levels = joined(levels, levels_of(operand));
    std::vector<Tensor> tensors;
    tensors.reserve(operands.size());
    for (std::size_t k = 0; k < operands.size(); ++k)
        tensors.push_back(tensor_of(operands[k], expr->operands[k]->type, levels));
    const Tensor result = apply(expr, tensors);
    if (levels.empty() && is_signed(expr->type) && is_wide(expr->type))
        return Affine{.shift = out.convert(result, Type::I64)};
    return Field{result, levels};
}

std::int64_t Tracer::known(const Expr& expr, const std::string& what) {
    const std::optional<std::int64_t> value = constant_of(evaluate(expr));
    if (!value) throw NotKnown{position, what};
    return *value;
}

} // namespace ebbtide::emit::stablehlo
