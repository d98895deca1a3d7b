#include "ir/ops.h"

#include "ir/build.h"

#include <iterator>

namespace ebbtide::ir {
namespace {

constexpr OpInfo ops[] = {
    {Op::Integer, "integer", 0, Domain::Any},
    {Op::Real, "real", 0, Domain::Any},
    {Op::Load, "load", -1, Domain::Integer},
    {Op::Address, "address", -1, Domain::Integer},
    {Op::Range, "range", 3, Domain::Integer},
    {Op::LowerBound, "lbound", -1, Domain::Integer},
    {Op::UpperBound, "ubound", -1, Domain::Integer},
    {Op::IsBound, "is_bound", -1, Domain::Integer},
    {Op::Text, "text", -1, Domain::Any},
    {Op::Absent, "absent", 0, Domain::Any},
    {Op::Convert, "convert", 1, Domain::Any},
    {Op::Select, "select", 3, Domain::Any},
    {Op::Neg, "neg", 1, Domain::Number, "-", 11},
    {Op::Add, "add", 2, Domain::Number, "+", 9},
    {Op::Sub, "sub", 2, Domain::Number, "-", 9},
    {Op::Mul, "mul", 2, Domain::Number, "*", 10},
    {Op::Div, "div", 2, Domain::Number, "/", 10},
    {Op::Rem, "rem", 2, Domain::Number, "%", 10},
    {Op::Modulo, "modulo", 2, Domain::Number},
    {Op::Pow, "pow", 2, Domain::Number},
    {Op::Min, "min", 2, Domain::Number},
    {Op::Max, "max", 2, Domain::Number},
    {Op::Abs, "abs", 1, Domain::Number},
    {Op::CopySign, "copysign", 2, Domain::Number},
    {Op::Less, "less", 2, Domain::Any, "<", 7},
    {Op::LessEqual, "less_equal", 2, Domain::Any, "<=", 7},
    {Op::Greater, "greater", 2, Domain::Any, ">", 7},
    {Op::GreaterEqual, "greater_equal", 2, Domain::Any, ">=", 7},
    {Op::Equal, "equal", 2, Domain::Any, "==", 6},
    {Op::NotEqual, "not_equal", 2, Domain::Any, "!=", 6},
    {Op::Not, "not", 1, Domain::Bool, "!", 11},
    {Op::And, "and", 2, Domain::Bool, "&&", 2},
    {Op::Or, "or", 2, Domain::Bool, "||", 1},
    {Op::BitNot, "bit_not", 1, Domain::Integer, "~", 11},
    {Op::BitAnd, "bit_and", 2, Domain::Integer, "&", 5},
    {Op::BitOr, "bit_or", 2, Domain::Integer, "|", 3},
    {Op::BitXor, "bit_xor", 2, Domain::Integer, "^", 4},
    {Op::ShiftLeft, "shift_left", 2, Domain::Integer, "<<", 8},
    {Op::ShiftRight, "shift_right", 2, Domain::Integer, ">>", 8},
    {Op::Sqrt, "sqrt", 1, Domain::Real},
    {Op::Cbrt, "cbrt", 1, Domain::Real},
    {Op::Hypot, "hypot", 2, Domain::Real},
    {Op::Fma, "fma", 3, Domain::Real},
    {Op::Exp, "exp", 1, Domain::Real},
    {Op::Exp2, "exp2", 1, Domain::Real},
    {Op::Expm1, "expm1", 1, Domain::Real},
    {Op::Log, "log", 1, Domain::Real},
    {Op::Log2, "log2", 1, Domain::Real},
    {Op::Log10, "log10", 1, Domain::Real},
    {Op::Log1p, "log1p", 1, Domain::Real},
    {Op::Sin, "sin", 1, Domain::Real},
    {Op::Cos, "cos", 1, Domain::Real},
    {Op::Tan, "tan", 1, Domain::Real},
    {Op::Asin, "asin", 1, Domain::Real},
    {Op::Acos, "acos", 1, Domain::Real},
    {Op::Atan, "atan", 1, Domain::Real},
    {Op::Atan2, "atan2", 2, Domain::Real},
    {Op::Sinh, "sinh", 1, Domain::Real},
    {Op::Cosh, "cosh", 1, Domain::Real},
    {Op::Tanh, "tanh", 1, Domain::Real},
    {Op::Asinh, "asinh", 1, Domain::Real},
    {Op::Acosh, "acosh", 1, Domain::Real},
    {Op::Atanh, "atanh", 1, Domain::Real},
    {Op::Erf, "erf", 1, Domain::Real},
    {Op::Erfc, "erfc", 1, Domain::Real},
    {Op::Floor, "floor", 1, Domain::Real},
    {Op::Ceil, "ceil", 1, Domain::Real},
    {Op::Trunc, "trunc", 1, Domain::Real},
    {Op::Round, "round", 1, Domain::Real},
    {Op::Rint, "rint", 1, Domain::Real},
};

constexpr bool lists_every_op_in_order() {
    for (std::size_t k = 0; k < std::size(ops); ++k)
        if (ops[k].op != static_cast<Op>(k)) return false;
    return ops[std::size(ops) - 1].op == Op::Rint;
}
static_assert(lists_every_op_in_order());

constexpr std::string_view types[] = {"bool", "i8",  "i16", "i32", "i64",  "u8",    "u16",
                                      "u32",  "u64", "f32", "f64", "tape", "object"};

template <class Enum, std::size_t count>
std::optional<Enum> find_name(const std::string_view (&names)[count], std::string_view name) {
    for (std::size_t k = 0; k < count; ++k)
        if (names[k] == name) return static_cast<Enum>(k);
    return std::nullopt;
}

} // namespace

const OpInfo& info(Op op) { return ops[static_cast<int>(op)]; }

std::optional<Op> op_named(std::string_view name) {
    for (const OpInfo& row : ops)
        if (row.name == name) return row.op;
    return std::nullopt;
}

std::optional<Op> op_with_symbol(std::string_view symbol, int arity) {
    for (const OpInfo& row : ops)
        if (row.arity == arity && !symbol.empty() && row.symbol == symbol) return row.op;
    return std::nullopt;
}

bool admits(Domain domain, Type type) {
    switch (domain) {
    case Domain::Any: return type != Type::Tape;
    case Domain::Number: return is_real(type) || is_integer(type);
    case Domain::Real: return is_real(type);
    case Domain::Integer: return is_integer(type);
    case Domain::Bool: return type == Type::Bool;
    }
    return false;
}

std::string_view name_of(Type type) { return types[static_cast<int>(type)]; }
std::optional<Type> type_named(std::string_view name) { return find_name<Type>(types, name); }

} // namespace ebbtide::ir
