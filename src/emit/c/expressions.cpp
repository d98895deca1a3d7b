#include "emit/c/expressions.h"

#include "emit/lower.h"
#include "emit/writer.h"
#include "ir/build.h"

#include <cmath>
#include <limits>

namespace ebbtide::emit::c {
namespace {

using namespace ir;
using enum Precedence;

const std::map<Op, std::pair<const char*, Precedence>> operators = {
    {Op::Add, {"+", Sum}},          {Op::Sub, {"-", Sum}},
    {Op::Mul, {"*", Product}},      {Op::Div, {"/", Product}},
    {Op::Less, {"<", Relation}},    {Op::LessEqual, {"<=", Relation}},
    {Op::Greater, {">", Relation}}, {Op::GreaterEqual, {">=", Relation}},
    {Op::Equal, {"==", Equality}},  {Op::NotEqual, {"!=", Equality}},
    {Op::And, {"&&", And}},         {Op::Or, {"||", Or}},
    {Op::BitAnd, {"&", BitAnd}},    {Op::BitOr, {"|", BitOr}},
    {Op::BitXor, {"^", BitXor}},    {Op::ShiftLeft, {"<<", Shift}},
    {Op::ShiftRight, {">>", Shift}}};

const std::map<Op, const char*> maths_names = {
    {Op::Rem, "fmod"},         {Op::Pow, "pow"},     {Op::Min, "fmin"},    {Op::Max, "fmax"},
    {Op::Abs, "fabs"},         {Op::Sqrt, "sqrt"},   {Op::Cbrt, "cbrt"},   {Op::Hypot, "hypot"},
    {Op::Fma, "fma"},          {Op::Exp, "exp"},     {Op::Exp2, "exp2"},   {Op::Expm1, "expm1"},
    {Op::Log, "log"},          {Op::Log2, "log2"},   {Op::Log10, "log10"}, {Op::Log1p, "log1p"},
    {Op::Sin, "sin"},          {Op::Cos, "cos"},     {Op::Tan, "tan"},     {Op::Asin, "asin"},
    {Op::Acos, "acos"},        {Op::Atan, "atan"},   {Op::Atan2, "atan2"}, {Op::Sinh, "sinh"},
    {Op::Cosh, "cosh"},        {Op::Tanh, "tanh"},   {Op::Asinh, "asinh"}, {Op::Acosh, "acosh"},
    {Op::Atanh, "atanh"},      {Op::Erf, "erf"},     {Op::Erfc, "erfc"},   {Op::Floor, "floor"},
    {Op::Ceil, "ceil"},        {Op::Trunc, "trunc"}, {Op::Round, "round"}, {Op::Rint, "rint"},
    {Op::CopySign, "copysign"}};

/// Name and body. `@` is the type, and `$` a parameter's prefix that keeps it from the user's macros.
const std::map<Op, std::pair<const char*, const char*>> helper_bodies = {
    {Op::Min, {"min", "return $a < $b ? $a : $b;"}},
    {Op::Max, {"max", "return $a > $b ? $a : $b;"}},
    {Op::CopySign, {"sign", "return ($a < 0) == ($b < 0) ? $a : -$a;"}},
    {Op::Modulo, {"modulo", "\n    return $a % $b != 0 && ($a < 0) != ($b < 0) ? $a % $b + $b : $a % $b;\n"}},
    {Op::Pow,
     {"power", "\n    if ($b < 0) return $a == 1 || $a == -1 ? ($b % 2 ? $a : 1) : 0;\n    @ $c = 1;\n"
               "    for (; $b > 0; $b--) $c *= $a;\n    return $c;\n"}}};

Precedence tighter(Precedence precedence) {
    return static_cast<Precedence>(static_cast<int>(precedence) + 1);
}

bool is_literal(const Expr& expr) { return expr->op == Op::Integer || expr->op == Op::Real; }
bool is_small(Type type) { return is_integer(type) && bytes_of(type) < 4; }

} // namespace

std::string bracketed(const Text& operand, Precedence at_least) {
    return operand.precedence < at_least ? "(" + operand.text + ")" : operand.text;
}

void Expressions::set_vector_context(bool in_simd, bool has_sine) {
    in_simd_ = in_simd;
    has_sine_ = has_sine;
}

std::string Expressions::factor(const Expr& expr) { return bracketed(loose(expr), Unary); }

Text Expressions::literal(const Expr& constant, bool exactly) {
    const Type type = constant->type;
    std::string text;
    if (type == Type::Bool) {
        const bool named = type_name(type) == "bool";
        return {constant->integer != 0 ? (named ? "true" : "1") : (named ? "false" : "0")};
    }
    if (is_integer(type)) {
        const std::int64_t value = constant->integer;
        if (value == std::numeric_limits<std::int64_t>::min() && type == Type::I64)
            return {"-9223372036854775807L - 1", Sum};
        if (value == std::numeric_limits<std::int32_t>::min() && type == Type::I32)
            return {"-2147483647 - 1", Sum};
        const bool is_int = value == static_cast<std::int32_t>(value) && (value >= 0 || is_signed(type));
        text = type == Type::U64 ? std::to_string(static_cast<std::uint64_t>(value)) : std::to_string(value);
        if (exactly || !is_int)
            text += type == Type::I64 ? "L" : type == Type::U64 ? "UL" : type == Type::U32 ? "U" : "";
    } else if (!std::isfinite(constant->real)) {
        file_.system_headers.insert("math.h");
        text = std::isnan(constant->real) ? "NAN" : constant->real > 0 ? "INFINITY" : "-INFINITY";
        if (exactly && type == Type::F64) return {"(double)" + text, Unary};
    } else {
        text = shortest_digits(constant->real, type);
        const bool is_whole = text.find_first_of(".e") == std::string::npos;
        if (exactly || !is_whole || text == "-0")
            text += std::string(is_whole ? ".0" : "") + (type == Type::F32 ? "f" : "");
    }
    return {text, text[0] == '-' ? Unary : Postfix};
}

Text Expressions::loose(const Expr& expr) {
    return is_literal(expr) ? literal(expr, false) : print(unwidened(expr));
}

/// One operand keeps its type, and C then gives it to the other.
std::pair<Text, Text> Expressions::operand_pair(const Expr& a, const Expr& b, bool compares) {
    const auto may_loosen = [&](const Expr& operand) {
        const bool changes_sign = is_unsigned(operand->type) != is_unsigned(unwidened(operand)->type);
        return is_literal(operand) || (unwidened(operand) != operand && !(compares && changes_sign));
    };
    if (may_loosen(b) && !(is_literal(a) && unwidened(b) != b && !is_real(a->type)))
        return {print(a), loose(b)};
    return {may_loosen(a) ? loose(a) : print(a), print(b)};
}

Text Expressions::binary(const Expr& expr, const std::string& symbol, Precedence precedence) {
    const Expr &a = expr->operands[0], &b = expr->operands[1];
    const auto [left, right] =
        precedence == Shift ? std::pair(print(a), loose(b)) : operand_pair(a, b, is_comparison(expr->op));
    // Compilers ask for brackets where readers misjudge C's precedence.
    Precedence needed = precedence;
    if (precedence == Or) needed = left.precedence == Or ? Or : BitOr;
    if (precedence == Equality || precedence == Relation) needed = Shift;
    if (precedence == Shift || (precedence >= BitOr && precedence <= BitAnd)) needed = Unary;
    const bool hides_not = a->op == Op::Not && precedence > And;
    Precedence right_needed = precedence == Or ? BitOr : std::max(needed, tighter(precedence));
    if ((precedence == And || precedence == Or) && right.precedence == precedence) right_needed = precedence;
    return {bracketed(left, hides_not ? Postfix : needed) + " " + symbol + " " +
                bracketed(right, right_needed),
            precedence};
}

/// `-(a * b)` and `-a * b` are equal to the bit.
Text Expressions::negated(const Expr& operand) {
    const Text inner = print(operand);
    if (inner.precedence == Product && is_real(operand->type) && inner.text[0] != '-') {
        Expr first = operand;
        while (first->op == Op::Mul || first->op == Op::Div) first = first->operands[0];
        if (!is_unsigned(unwidened(first)->type)) return {"-" + inner.text, Product};
    }
    return {"-" + bracketed(inner, inner.text[0] == '-' ? Postfix : Unary), Unary};
}

Text Expressions::conditional(const Expr& expr) {
    const auto [then, otherwise] = operand_pair(expr->operands[1], expr->operands[2], true);
    return {bracketed(print(expr->operands[0]), Or) + " ? " + bracketed(then, Or) + " : " + otherwise.text,
            Conditional};
}

std::string Expressions::integer_helper(Op op, Type type) {
    const auto [stem, body] = helper_bodies.at(op);
    const std::string name_of_type = type_name(type);
    const std::string wish = type == Type::I32   ? "i" + std::string(stem)
                             : type == Type::I64 ? "l" + std::string(stem)
                                                 : stem + ("_" + replace_all(name_of_type, " ", "_"));
    std::string& name = file_.helper_names[wish];
    if (!name.empty()) return name;
    name = file_.names.unique(file_.variable_names.contains(wish) ? wish + "_of" : wish);
    const std::string space = body[0] == '\n' ? "" : " ";
    const std::string text =
        (file_.dialect == Dialect::Cuda ? "static __device__ inline @ " : "static inline @ ") + name +
        "(@ $a, @ $b) {" + space + body + space + "}\n";
    file_.helpers.push_back(
        replace_all(replace_all(text, "@", name_of_type), "$", file_.is_replacement ? "_" : ""));
    return name;
}

std::string Expressions::maths_function(const Expr& expr) {
    const Op op = expr->op;
    const auto known = maths_names.find(op);
    if (known == maths_names.end()) cannot_print(position, "this operation", Language::C);
    if (file_.dialect == Dialect::OpenCl)
        return op == Op::Pow && is_integer(expr->operands[1]->type) ? "pown" : known->second;
    const bool is_own = in_simd_ && (op == Op::Min || op == Op::Max || (op == Op::Cos && has_sine_));

    if (is_own || (in_simd_ && calls_vector_maths(expr))) {
        file_.runtime_headers.insert("ebbtide_math.h");
        file_.needs.vector_maths = true;
    } else {
        file_.system_headers.insert("math.h");
    }
    return (is_own ? "ebbtide_" : "") + std::string(known->second) + (expr->type == Type::F32 ? "f" : "");
}

Text Expressions::call(const std::string& name, const Expr& expr) {
    std::vector<std::string> arguments;
    for (const Expr& operand : expr->operands)
        // C++ overloads these functions.
        arguments.push_back(expr->op == Op::Abs || (file_.is_cxx && is_real(operand->type))
                                ? exact(operand)
                                : converted(operand));
    return {name + "(" + join(arguments) + ")"};
}

Text Expressions::function(const Expr& expr) {
    const Op op = expr->op;
    const Expr& first = expr->operands[0];
    if (op == Op::Pow && is_constant(expr->operands[1], 2) && first->op == Op::Load &&
        first->operands.empty())
        return print(mul(first, first));
    if (is_real(expr->type) && op == Op::Modulo) {
        const Expr& divisor = expr->operands[1];
        return print(sub(first, mul(apply(Op::Floor, {divide(first, divisor)}), divisor)));
    }
    if (is_real(expr->type)) return call(maths_function(expr), expr);
    if (op == Op::Rem || (op == Op::Modulo && is_unsigned(expr->type))) return binary(expr, "%", Product);
    if (op == Op::Abs && !is_signed(expr->type)) return print(first);
    if (op == Op::Abs && file_.dialect == Dialect::OpenCl)
        return {"(" + type_name(expr->type) + ")" + call("abs", expr).text, Unary};
    if (op == Op::Abs) {
        file_.system_headers.insert("stdlib.h");
        return call(expr->type == Type::I64 ? "labs" : "abs", expr);
    }
    if (!helper_bodies.contains(op)) cannot_print(position, "this integer operation", Language::C);
    return call(integer_helper(op, expr->type), expr);
}

Text Expressions::print(const Expr& expr) {
    const auto cast = [&](const Text& value) {
        return Text{"(" + type_name(expr->type) + ")" + bracketed(value, Unary), Unary};
    };
    // C computes with narrow integers as ints.
    const auto narrowed = [&](const Text& value) { return is_small(expr->type) ? cast(value) : value; };
    if (const auto found = operators.find(expr->op); found != operators.end())
        return narrowed(binary(expr, found->second.first, found->second.second));
    switch (expr->op) {
    case Op::Integer:
    case Op::Real: return literal(expr, true);
    case Op::Load: return lvalue(expr);
    case Op::Address: return pointer(expr);
    case Op::Text: return spelled_out(expr->snippet->text, expr->operands);
    case Op::Absent: file_.system_headers.insert("stddef.h"); return {"NULL"};
    case Op::LowerBound: return {"0"};
    case Op::UpperBound:
    case Op::Range: cannot_print(position, "the bound of an array that declares none", Language::C);
    case Op::IsBound: return null_test(expr);
    case Op::Convert: return cast(print(expr->operands[0]));
    case Op::Select: return conditional(expr);
    case Op::Neg: return narrowed(negated(expr->operands[0]));
    case Op::Not: return {"!" + bracketed(print(expr->operands[0]), Unary), Unary};
    case Op::BitNot: return narrowed({"~" + bracketed(print(expr->operands[0]), Unary), Unary});
    default: return function(expr);
    }
}

} // namespace ebbtide::emit::c
