#include "emit/fortran/expressions.h"

#include "emit/lower.h"
#include "emit/writer.h"
#include "ir/build.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <limits>
#include <utility>

namespace ebbtide::emit::fortran {
namespace {

using namespace ir;
using enum Precedence;

const std::map<Op, std::pair<const char*, Precedence>> operators = {
    {Op::Add, {"+", Sum}},          {Op::Sub, {"-", Sum}},
    {Op::Mul, {"*", Product}},      {Op::Div, {"/", Product}},
    {Op::Less, {"<", Relation}},    {Op::LessEqual, {"<=", Relation}},
    {Op::Greater, {">", Relation}}, {Op::GreaterEqual, {">=", Relation}},
    {Op::And, {".and.", And}},      {Op::Or, {".or.", Or}}};

const std::map<Op, const char*> intrinsic_names = {
    {Op::Rem, "mod"},     {Op::Modulo, "modulo"}, {Op::Min, "min"},          {Op::Max, "max"},
    {Op::Abs, "abs"},     {Op::CopySign, "sign"}, {Op::BitNot, "not"},       {Op::BitAnd, "iand"},
    {Op::BitOr, "ior"},   {Op::BitXor, "ieor"},   {Op::ShiftLeft, "shiftl"}, {Op::ShiftRight, "shifta"},
    {Op::Sqrt, "sqrt"},   {Op::Hypot, "hypot"},   {Op::Exp, "exp"},          {Op::Log, "log"},
    {Op::Log10, "log10"}, {Op::Sin, "sin"},       {Op::Cos, "cos"},          {Op::Tan, "tan"},
    {Op::Asin, "asin"},   {Op::Acos, "acos"},     {Op::Atan, "atan"},        {Op::Atan2, "atan2"},
    {Op::Sinh, "sinh"},   {Op::Cosh, "cosh"},     {Op::Tanh, "tanh"},        {Op::Asinh, "asinh"},
    {Op::Acosh, "acosh"}, {Op::Atanh, "atanh"},   {Op::Erf, "erf"},          {Op::Erfc, "erfc"},
    {Op::Trunc, "aint"},  {Op::Round, "anint"}};

std::string bracketed(const Text& operand, Precedence at_least) {
    return operand.precedence < at_least ? "(" + operand.text + ")" : operand.text;
}

Precedence tighter(Precedence precedence) {
    return static_cast<Precedence>(static_cast<int>(precedence) + 1);
}

/// Of text that is not known: a name, a call or a string is safe without brackets.
Text with_precedence(const std::string& text) {
    int depth = 0;
    char quote = 0;
    for (const char c : text) {
        if (quote != 0 || c == '"' || c == '\'') {
            quote = quote == 0 ? c : c == quote ? '\0' : quote;
            continue;
        }
        if (c == '(' || c == '[') ++depth;
        if (depth == 0 && std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_' && c != '%')
            return {text, Equivalence};
        if (c == ')' || c == ']') --depth;
    }
    return {text};
}

bool is_literal(const Expr& expr) { return expr->op == Op::Integer || expr->op == Op::Real; }
std::string kind_of(Type type) { return std::to_string(bytes_of(type)); }

/// `expr` without a conversion that Fortran makes unasked, and gfortran without a warning.
Expr implied(const Expr& expr) {
    return expr->type == Type::F32 && unwidened(expr)->type == Type::I64 ? expr : unwidened(expr);
}

bool compares_reals(const Expr& expr, Op op) { return expr->op == op && is_real(expr->operands[0]->type); }

/// `a == b` for reals, in words that gfortran does not warn about. The same for infinities and NaNs.
Expr quiet_equality(const Expr& a, const Expr& b) {
    if (is_constant(b, 0)) return apply(Op::LessEqual, {a->op == Op::Abs ? a : apply(Op::Abs, {a}), b});
    return both(apply(Op::LessEqual, {a, b}), apply(Op::GreaterEqual, {a, b}));
}

} // namespace

std::string Expressions::type_name(Type type) const {
    if (type == Type::Tape) return "type(ebbtide_tape)";
    if (type == Type::Bool) return "logical";
    if (is_unsigned(type)) cannot_print(position, "an unsigned integer", Language::Fortran);
    if (type == Type::I32 && !explicit_kinds_) return "integer";
    return (is_real(type) ? "real(" : "integer(") + kind_of(type) + ")";
}

std::string Expressions::compact(const Expr& expr) {
    const bool outer = std::exchange(is_compact_, true);
    std::string text = converted(expr);
    is_compact_ = outer;
    return text;
}

std::string Expressions::bounds(const std::vector<Dimension>& shape, const std::string& no_upper) {
    std::vector<std::string> dimensions;
    for (auto d = shape.rbegin(); d != shape.rend(); ++d) {
        const std::string upper = d->upper ? compact(d->upper) : no_upper;
        const bool is_usual = !d->lower || is_constant(d->lower, 1);
        dimensions.push_back(!is_usual ? compact(d->lower) + ":" + upper : upper.empty() ? ":" : upper);
    }
    return shape.empty() ? "" : "(" + join(dimensions) + ")";
}

std::string Expressions::sum(const Expr& target, const Expr& value) {
    if (value->op == Op::Neg) return binary(target, value->operands[0], "-", Sum).text;
    return is_literal(value) ? converted(add(target, value)) : binary(target, value, "+", Sum).text;
}

std::string Expressions::snippet(const Snippet& source, const std::string& text,
                                 const std::vector<Expr>& operands) {
    const bool outer = std::exchange(is_compact_, false);
    const auto filled = [&](const std::string& words) {
        return spelled(imports_.localised(source, words), operands,
                       [&](const Expr& operand) { return bracketed(print(operand), Primary); });
    };
    for (const std::string& wanted : source.declarations) {
        const std::string declaration = filled(wanted);
        if (std::ranges::count(declarations, declaration) > 0) continue;
        if (declaration.starts_with("namelist")) require_true_names(wanted, operands, declaration);
        declarations.push_back(declaration);
    }
    std::string result = filled(text);
    is_compact_ = outer;
    return result;
}

void Expressions::require_true_names(const std::string& namelist, const std::vector<Expr>& operands,
                                     const std::string& declaration) {
    const std::string group = declaration.substr(0, declaration.rfind('/') + 1);
    bool clashes =
        std::ranges::any_of(declarations, [&](const std::string& other) { return other.starts_with(group); });
    for (const std::size_t k : placeholders_in(namelist))
        clashes |= !operands.at(k)->var || exact(operands[k]) != operands[k]->var->name;
    if (clashes)
        throw Refusal(position, "the variables of this namelist cannot keep their names in the derivative",
                      "move this statement into a routine of its own");
}

Text Expressions::literal(const Expr& constant, bool exactly) {
    const Type type = constant->type;
    const std::string suffix = "_" + kind_of(type);
    if (type == Type::Bool) return {constant->integer != 0 ? ".true." : ".false."};
    std::string text;
    if (is_integer(type)) {
        const std::int64_t value = constant->integer;
        // A literal has no sign of its own, so the lowest integer has none.
        if (value == std::numeric_limits<std::int64_t>::min() >> (64 - 8 * bytes_of(type)))
            return {literal(integer(value + 1, type), true).text + " - " +
                        literal(integer(1, type), true).text,
                    Sum};
        const bool is_default = std::abs(value) <= std::numeric_limits<std::int32_t>::max() &&
                                (exactly ? type == Type::I32 && !explicit_kinds_ : bytes_of(type) >= 4);
        text = std::to_string(value) + (is_default ? "" : suffix);
    } else if (!std::isfinite(constant->real)) {
        const Expr bits = type == Type::F32
                              ? integer(std::bit_cast<std::int32_t>(static_cast<float>(constant->real)))
                              : integer(std::bit_cast<std::int64_t>(constant->real), Type::I64);
        return call("transfer", {exact(bits), exact(real(0, type))});
    } else {
        text = shortest_digits(constant->real, type);
        const bool is_whole = text.find_first_of(".e") == std::string::npos;
        const bool has_exponent = text.find('e') != std::string::npos;
        const bool as_integer = is_whole && !exactly && text != "-0" && std::abs(constant->real) < 1e7;
        if (!as_integer && type == Type::F64 && !explicit_kinds_)
            text = has_exponent ? replace_all(text, "e", "d") : text + "d0";
        else if (!as_integer)
            text += (is_whole ? ".0" : "") + (explicit_kinds_ ? suffix : "");
    }
    return {text, text[0] == '-' ? Sum : Primary};
}

Text Expressions::loose(const Expr& expr) {
    return is_literal(expr) ? literal(expr, false) : print(implied(expr));
}

/// One operand keeps its type, and Fortran then gives it to the other.
Text Expressions::binary(const Expr& a, const Expr& b, const std::string& symbol, Precedence precedence) {
    const auto may_loosen = [](const Expr& operand) {
        return is_literal(operand) || implied(operand) != operand;
    };
    const bool loosens_right = may_loosen(b) && !(is_literal(a) && unwidened(b) != b && !is_real(a->type));
    const Text left = !loosens_right && may_loosen(a) ? loose(a) : print(a);
    const Text right = loosens_right ? loose(b) : print(b);
    const std::string space = precedence == Product || (precedence == Sum && is_compact_) ? "" : " ";
    const Precedence right_needed = precedence == And || precedence == Or ? precedence : tighter(precedence);
    return {bracketed(left, precedence) + space + symbol + space + bracketed(right, right_needed),
            precedence};
}

Text Expressions::equality(const Expr& expr) {
    const Expr &a = expr->operands[0], &b = expr->operands[1];
    const bool equal = expr->op == Op::Equal;
    if (a->type == Type::Bool) return binary(a, b, equal ? ".eqv." : ".neqv.", Equivalence);
    if (!is_real(a->type)) return binary(a, b, equal ? "==" : "/=", Relation);
    return print(equal ? quiet_equality(a, b) : negation(quiet_equality(a, b)));
}

Text Expressions::power(const Expr& expr) {
    const Expr& exponent = expr->operands[1];
    // A whole real exponent stays real: an integer one is computed in another way.
    const Text right = exponent->op == Op::Integer ? loose(exponent) : print(exponent);
    return {bracketed(print(expr->operands[0]), Primary) + "**" + bracketed(right, Primary), Power};
}

Text Expressions::negated(const Expr& operand) { return {"-" + bracketed(print(operand), Product), Sum}; }

Text Expressions::merge(const Expr& expr) {
    const Expr &test = expr->operands[0], &then = expr->operands[1], &otherwise = expr->operands[2];
    if (compares_reals(test, Op::NotEqual))
        return call("merge", {exact(otherwise), exact(then), exact(negation(test))});
    return call("merge", {exact(then), exact(otherwise), exact(test)});
}

Text Expressions::call(const std::string& name, const std::vector<std::string>& arguments) {
    return {intrinsic(name) + "(" + join(arguments) + ")"};
}

Text Expressions::call_with_kind(const std::string& name, std::vector<std::string> arguments, Type type) {
    if (type != Type::I32 || explicit_kinds_) arguments.push_back(kind_of(type));
    return call(name, arguments);
}

Text Expressions::conversion(const Expr& expr) {
    const Expr& value = expr->operands[0];
    const Type type = expr->type;
    if (value->type == Type::Bool) return print(select(value, number(1, type), number(0, type)));
    if (is_real(type)) return call_with_kind("real", {exact(value)}, type);
    const char* rounding = value->op == Op::Floor   ? "floor"
                           : value->op == Op::Ceil  ? "ceiling"
                           : value->op == Op::Round ? "nint"
                                                    : nullptr;
    return call_with_kind(rounding ? rounding : "int", {exact(rounding ? value->operands[0] : value)}, type);
}

Text Expressions::function(const Expr& expr) {
    const auto name = intrinsic_names.find(expr->op);
    if (name == intrinsic_names.end()) cannot_print(position, "this function of C", Language::Fortran);
    std::vector<Expr> operands = expr->operands;
    while ((expr->op == Op::Min || expr->op == Op::Max) && operands[0]->op == expr->op) {
        const Expr inner = operands[0];
        operands[0] = inner->operands[1];
        operands.insert(operands.begin(), inner->operands[0]);
    }
    std::vector<std::string> arguments;
    arguments.reserve(operands.size());
    for (const Expr& operand : operands) arguments.push_back(exact(operand));
    if (expr->op == Op::Cos && keeps_cosines_apart) arguments[0] = "(" + arguments[0] + ")";
    return call(name->second, arguments);
}

Text Expressions::print(const Expr& expr) {
    if (const auto found = operators.find(expr->op); found != operators.end())
        return binary(expr->operands[0], expr->operands[1], found->second.first, found->second.second);
    switch (expr->op) {
    case Op::Integer:
    case Op::Real: return literal(expr, true);
    case Op::Load:
    case Op::Address: return {place(expr).text};
    case Op::LowerBound:
    case Op::UpperBound: return bound(expr);
    case Op::IsBound: return presence(expr);
    case Op::Text: return with_precedence(snippet(*expr->snippet, expr->snippet->text, expr->operands));
    case Op::Absent: return call("null", {});
    case Op::Convert: return conversion(expr);
    case Op::Select: return merge(expr);
    case Op::Neg: return negated(expr->operands[0]);
    case Op::Not: return {".not. " + bracketed(print(expr->operands[0]), Primary), Not};
    case Op::Equal:
    case Op::NotEqual: return equality(expr);
    case Op::Pow: return power(expr);
    case Op::Floor:
    case Op::Ceil: return call_with_kind("real", {exact(convert(expr, Type::I64))}, expr->type);
    default: return function(expr);
    }
}

} // namespace ebbtide::emit::fortran
