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

std::string bracketed(const Text& operand, Precedence at_least) {
    return operand.precedence < at_least ? "(" + operand.text + ")" : operand.text;
}

Precedence tighter(Precedence precedence) {
    return static_cast<Precedence>(static_cast<int>(precedence) + 1);
}

bool is_literal(const Expr& expr) { return expr->op == Op::Integer || expr->op == Op::Real; }
bool is_small(Type type) { return is_integer(type) && bytes_of(type) < 4; }
bool is_const_pointer(const Var& var) { return var->intent == Intent::In || var->scope == Scope::Constant; }

} // namespace

bool is_indirect(const Var& var) { return is_array(var) || var->storage != Storage::Value; }

void Expressions::set_vector_context(bool in_simd, bool has_sine) {
    in_simd_ = in_simd;
    has_sine_ = has_sine;
}

std::string Expressions::type_name(Type type) {
    switch (type) {
    case Type::Bool:
        if (file_.is_replacement) return "_Bool";
        file_.system_headers.insert("stdbool.h");
        return "bool";
    case Type::I8: return "signed char";
    case Type::I16: return "short";
    case Type::I32: return "int";
    case Type::I64: return "long";
    case Type::U8: return "unsigned char";
    case Type::U16: return "unsigned short";
    case Type::U32: return "unsigned";
    case Type::U64: file_.system_headers.insert("stddef.h"); return "size_t";
    case Type::F32: return "float";
    case Type::F64: return "double";
    case Type::Object: return "void *";
    case Type::Tape: break;
    }
    file_.runtime_headers.insert("ebbtide_runtime.h");
    file_.job.needs.tapes = true;
    return "ebbtide_tape";
}

std::string Expressions::element_type(const Var& var) {
    return var->spelling.empty() ? type_name(var->type) : var->spelling;
}

std::string Expressions::declarator(const Var& var, const std::string& name) {
    const std::string type = (is_indirect(var) && is_const_pointer(var) ? "const " : "") + element_type(var);
    if (!is_indirect(var)) return type + " " + name;
    const auto extent = [&](const Dimension& dimension) {
        return "[" + (dimension.upper ? converted(extent_of(dimension)) : "") + "]";
    };
    std::string inner;
    for (std::size_t d = 1; d < var->shape.size(); ++d) inner += extent(var->shape[d]);
    if (var->storage == Storage::Value && var->scope != Scope::Parameter)
        return type + " " + name + extent(var->shape[0]) + inner;
    const std::string stars = var->rebinds_argument ? "**" : "*";
    if (inner.empty()) return type + " " + stars + name;
    return type + (is_handle(var) ? " (" + stars + name + ")" : " " + name + "[]") + inner;
}

std::string Expressions::factor(const Expr& expr) { return bracketed(loose(expr), Unary); }

std::string Expressions::pointer(const Expr& address) {
    const Var& var = address->var;
    if (!is_indirect(var)) return "&" + names_.of(var);
    if (address->operands.empty() || (var->shape.size() == 1 && is_constant(address->operands[0], 0)))
        return (var->rebinds_argument ? "*" : "") + names_.of(var);
    return "&" + element(address).text;
}

std::string Expressions::pointer_for(const Var& receiver, const Expr& argument) {
    const bool is_variable =
        argument->op == Op::Load && is_const_pointer(receiver) && argument->type == receiver->type;
    if (argument->op != Op::Address && !is_variable)
        return "&(" + element_type(receiver) + "){" + converted(argument) + "}";
    const Var& var = argument->var;
    const std::size_t rank = argument->operands.empty() ? std::max<std::size_t>(var->shape.size(), 1) : 1;
    bool agrees = rank == std::max<std::size_t>(receiver->shape.size(), 1) &&
                  element_type(var) == element_type(receiver);
    for (std::size_t d = 1; agrees && d < rank; ++d) {
        const Expr given = extent_of(var->shape[d]), wanted = extent_of(receiver->shape[d]);
        agrees = !is_literal(given) || !is_literal(wanted) || given->integer == wanted->integer;
    }
    if (agrees && (!is_indirect(var) || !is_const_pointer(var) || is_const_pointer(receiver)))
        return pointer(argument);
    return "(" + (receiver->shape.size() > 1 ? "void" : element_type(receiver)) + " *)" + pointer(argument);
}

Text Expressions::element(const Expr& access) {
    const Var& var = access->var;
    std::string text = var->rebinds_argument ? "(*" + names_.of(var) + ")" : names_.of(var);
    if (!is_array(var)) return is_indirect(var) ? Text{"*" + text, Unary} : Text{text};
    for (const Expr& subscript : access->operands) {
        // Addresses wrap around, so a conversion to 64 bits, signed or not, selects the same element.
        Expr plain = subscript;
        while (plain->op == Op::Convert && bytes_of(plain->type) == 8 &&
               is_integer(plain->operands[0]->type) && bytes_of(plain->operands[0]->type) >= 4)
            plain = plain->operands[0];
        text += "[" + (is_literal(plain) ? converted(plain) : exact(plain)) + "]";
    }
    return {text};
}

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
    const std::string text = "static inline @ " + name + "(@ $a, @ $b) {" + space + body + space + "}\n";
    file_.helpers.push_back(
        replace_all(replace_all(text, "@", name_of_type), "$", file_.is_replacement ? "_" : ""));
    return name;
}

std::string Expressions::maths_function(const Expr& expr) {
    const Op op = expr->op;
    const auto known = maths_names.find(op);
    if (known == maths_names.end()) cannot_print(position, "this operation", Language::C);
    const bool is_own = in_simd_ && (op == Op::Min || op == Op::Max || (op == Op::Cos && has_sine_));

    if (is_own || (in_simd_ && calls_vector_maths(expr))) {
        file_.runtime_headers.insert("ebbtide_math.h");
        file_.job.needs.vector_maths = true;
    } else {
        file_.system_headers.insert("math.h");
    }
    return (is_own ? "ebbtide_" : "") + std::string(known->second) + (expr->type == Type::F32 ? "f" : "");
}

Text Expressions::call(const std::string& name, const Expr& expr) {
    std::vector<std::string> arguments;
    for (const Expr& operand : expr->operands)
        arguments.push_back(expr->op == Op::Abs ? exact(operand) : converted(operand));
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
    case Op::Load: return element(expr);
    case Op::Address: return {pointer(expr), Unary};
    case Op::LowerBound: return {"0"};
    case Op::UpperBound:
    case Op::Range: cannot_print(position, "the bound of an array that declares none", Language::C);
    case Op::IsBound:
        file_.system_headers.insert("stddef.h");
        return {pointer(address(expr->var)) + " != NULL", Equality};
    case Op::Convert: return cast(print(expr->operands[0]));
    case Op::Select: return conditional(expr);
    case Op::Neg: return narrowed(negated(expr->operands[0]));
    case Op::Not: return {"!" + bracketed(print(expr->operands[0]), Unary), Unary};
    case Op::BitNot: return narrowed({"~" + bracketed(print(expr->operands[0]), Unary), Unary});
    default: return function(expr);
    }
}

} // namespace ebbtide::emit::c
