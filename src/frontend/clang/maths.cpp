// C's operators and its maths library, as operations of the IR.
#include "frontend/clang/lower.h"

#include "frontend/clang/runtime_calls.h"

#include <cmath>
#include <limits>

namespace ebbtide::frontend::c {
namespace {

using Operands = std::vector<Expr>;

struct Rule {
    std::size_t arity = 1;
    Op op = Op::Integer;
    /// In place of `op`. The type is the call's.
    Expr (*build)(const Operands&, ir::Type) = nullptr;
};

Expr infinity(ir::Type type) { return ir::real(std::numeric_limits<double>::infinity(), type); }
Expr magnitude(const Expr& x) { return ir::apply(Op::Abs, {x}); }
Expr is_infinite(const Expr& x) { return ir::apply(Op::Equal, {magnitude(x), infinity(x->type)}); }
Expr sign_of(const Expr& x) { return ir::apply(Op::CopySign, {ir::real(1, x->type), x}); }

/// An integer exponent keeps the derivative finite under a negative base.
Expr power(const Operands& x, ir::Type /*type*/) {
    const Expr& exponent = x[1];
    if (exponent->op == Op::Convert && exponent->operands[0]->type == ir::Type::I32)
        return ir::apply(Op::Pow, {x[0], exponent->operands[0]});
    const bool is_whole = exponent->op == Op::Real && std::abs(exponent->real) <= 1024 &&
                          exponent->real == std::trunc(exponent->real);
    return ir::apply(Op::Pow,
                     {x[0], is_whole ? ir::integer(static_cast<std::int64_t>(exponent->real)) : exponent});
}

Expr scaled(const Operands& x, ir::Type type) {
    return ir::mul(x[0], ir::apply(Op::Exp2, {ir::convert(x[1], type)}));
}

Expr nearest_remainder(const Operands& x, ir::Type /*type*/) {
    return ir::apply(Op::Fma, {ir::neg(ir::apply(Op::Rint, {ir::divide(x[0], x[1])})), x[1], x[0]});
}

void store_through(Lowering& l, const Node& pointer, const Expr& value, Block& out) {
    store(l, value_in(dereference(lower_pointer(l, pointer, out), *pointer.type->element)), value, out);
}

/// Its value is a dummy.
Expr lower_sincos(Lowering& l, const Node& call, Block& out) {
    Expr angle = saved(l, lower_value(l, call[1], out), "angle", out);
    store_through(l, call[2], ir::apply(Op::Sin, {angle}), out);
    store_through(l, call[3], ir::apply(Op::Cos, {angle}), out);
    return angle;
}

/// `modf`, which also stores the whole part.
Expr lower_fraction(Lowering& l, const Node& call, Block& out) {
    const Expr value = saved(l, lower_value(l, call[1], out), "value", out);
    const Expr whole = ir::apply(Op::Trunc, {value});
    store_through(l, call[2], whole, out);
    return ir::sub(value, whole);
}

const std::map<std::string, Rule>& rules() {
    using ir::Type;
    static const std::map<std::string, Rule> table{
        {"sqrt", {1, Op::Sqrt}},
        {"cbrt", {1, Op::Cbrt}},
        {"hypot", {2, Op::Hypot}},
        {"fma", {3, Op::Fma}},
        {"exp", {1, Op::Exp}},
        {"exp2", {1, Op::Exp2}},
        {"expm1", {1, Op::Expm1}},
        {"log", {1, Op::Log}},
        {"log2", {1, Op::Log2}},
        {"log10", {1, Op::Log10}},
        {"log1p", {1, Op::Log1p}},
        {"sin", {1, Op::Sin}},
        {"cos", {1, Op::Cos}},
        {"tan", {1, Op::Tan}},
        {"asin", {1, Op::Asin}},
        {"acos", {1, Op::Acos}},
        {"atan", {1, Op::Atan}},
        {"atan2", {2, Op::Atan2}},
        {"sinh", {1, Op::Sinh}},
        {"cosh", {1, Op::Cosh}},
        {"tanh", {1, Op::Tanh}},
        {"asinh", {1, Op::Asinh}},
        {"acosh", {1, Op::Acosh}},
        {"atanh", {1, Op::Atanh}},
        {"erf", {1, Op::Erf}},
        {"erfc", {1, Op::Erfc}},
        {"floor", {1, Op::Floor}},
        {"ceil", {1, Op::Ceil}},
        {"trunc", {1, Op::Trunc}},
        {"round", {1, Op::Round}},
        {"lround", {1, Op::Round}},
        {"llround", {1, Op::Round}},
        {"rint", {1, Op::Rint}},
        {"lrint", {1, Op::Rint}},
        {"llrint", {1, Op::Rint}},
        {"nearbyint", {1, Op::Rint}},
        {"fabs", {1, Op::Abs}},
        {"abs", {1, Op::Abs}},
        {"labs", {1, Op::Abs}},
        {"llabs", {1, Op::Abs}},
        {"fmin", {2, Op::Min}},
        {"fmax", {2, Op::Max}},
        {"fmod", {2, Op::Rem}},
        {"remainder", {2, {}, nearest_remainder}},
        {"copysign", {2, Op::CopySign}},
        {"isless", {2, Op::Less}},
        {"islessequal", {2, Op::LessEqual}},
        {"isgreater", {2, Op::Greater}},
        {"isgreaterequal", {2, Op::GreaterEqual}},
        {"pow", {2, {}, power}},
        {"powi", {2, Op::Pow}},
        {"ldexp", {2, {}, scaled}},
        {"scalbn", {2, {}, scaled}},
        {"exp10",
         {1, {}, [](const Operands& x, Type t) { return ir::apply(Op::Pow, {ir::real(10, t), x[0]}); }}},
        {"fdim",
         {2,
          {},
          [](const Operands& x, Type t) {
              return ir::apply(Op::Max, {ir::sub(x[0], x[1]), ir::real(0, t)});
          }}},
        {"isnan", {1, {}, [](const Operands& x, Type) { return ir::apply(Op::NotEqual, {x[0], x[0]}); }}},
        {"isinf", {1, {}, [](const Operands& x, Type) { return is_infinite(x[0]); }}},
        {"isinf_sign",
         {1,
          {},
          [](const Operands& x, Type t) {
              return ir::select(is_infinite(x[0]), ir::convert(sign_of(x[0]), t), ir::integer(0));
          }}},
        {"isfinite",
         {1,
          {},
          [](const Operands& x, Type) {
              return ir::apply(Op::Less, {magnitude(x[0]), infinity(x[0]->type)});
          }}},
        {"signbit",
         {1,
          {},
          [](const Operands& x, Type) {
              return ir::apply(Op::Less, {sign_of(x[0]), ir::real(0, x[0]->type)});
          }}},
        {"inf", {0, {}, [](const Operands&, Type t) { return infinity(t); }}},
        {"huge_val", {0, {}, [](const Operands&, Type t) { return infinity(t); }}},
        {"expect", {2, {}, [](const Operands& x, Type) { return x[0]; }}},
    };
    return table;
}

const Rule* rule_for(const std::string& name, std::size_t arity) {
    auto found = rules().find(name);
    if (found == rules().end() && name.ends_with('f')) found = rules().find(name.substr(0, name.size() - 1));
    return found == rules().end() || found->second.arity != arity ? nullptr : &found->second;
}

} // namespace

std::optional<Op> binary_operator(const std::string& text) {
    static const std::map<std::string, Op> table{
        {"+", Op::Add},           {"-", Op::Sub},    {"*", Op::Mul},        {"/", Op::Div},
        {"%", Op::Rem},           {"<", Op::Less},   {"<=", Op::LessEqual}, {">", Op::Greater},
        {">=", Op::GreaterEqual}, {"==", Op::Equal}, {"!=", Op::NotEqual},  {"&", Op::BitAnd},
        {"|", Op::BitOr},         {"^", Op::BitXor}, {"<<", Op::ShiftLeft}, {">>", Op::ShiftRight}};
    const auto found = table.find(text);
    return found == table.end() ? std::nullopt : std::optional(found->second);
}

std::string library_name(const Lowering& l, const Node& call) {
    std::string name = callee_name(call);
    if (std::string known = runtime_library_name(name); !known.empty()) return known;
    if (name.empty() || l.linker.definition(*call[0].function).body) return "";
    for (const std::string prefix : {"__builtin_", "__tg_"})
        if (name.starts_with(prefix)) return name.substr(prefix.size());
    return call[0].function->is_system ? name : "";
}

Expr lower_maths(Lowering& l, const Node& call, Block& out) {
    const std::string name = library_name(l, call);
    if ((name == "sincos" || name == "sincosf") && call.children.size() == 4)
        return lower_sincos(l, call, out);
    if (call.type->kind != Type::Scalar || name.empty()) return nullptr;
    if (name == "nan" || name == "nanf")
        return ir::real(std::numeric_limits<double>::quiet_NaN(), call.type->scalar);
    if ((name == "modf" || name == "modff") && call.children.size() == 3) return lower_fraction(l, call, out);
    if (!rule_for(name, call.children.size() - 1)) return nullptr;
    Operands operands;
    operands.reserve(call.children.size());
    for (std::size_t k = 1; k < call.children.size(); ++k) operands.push_back(lower_value(l, call[k], out));
    return apply_maths(name, std::move(operands), call.type->scalar);
}

Expr apply_maths(const std::string& name, std::vector<Expr> operands, ir::Type type) {
    const Rule* rule = rule_for(name, operands.size());
    if (!rule) return nullptr;
    return rule->build ? rule->build(operands, type) : ir::apply(rule->op, std::move(operands));
}

} // namespace ebbtide::frontend::c
