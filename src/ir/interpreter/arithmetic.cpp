#include "ir/interpreter/arithmetic.h"

#include "ir/build.h"
#include "ir/ops.h"

#include <cmath>
#include <limits>

namespace ebbtide::ir::interpreter {
namespace {

Cell wrapped(std::uint64_t bits, Type type) {
    if (type == Type::Bool) return {bits != 0};
    const int unused = 64 - 8 * bytes_of(type);
    bits <<= unused;
    return {is_signed(type) ? static_cast<std::int64_t>(bits) >> unused
                            : static_cast<std::int64_t>(bits >> unused)};
}

Cell rounded(double value, Type type) {
    return {.real = type == Type::F32 ? static_cast<float>(value) : value};
}

[[noreturn]] void undefined_operation(Op op) {
    fail(Fault::Arithmetic, "'" + std::string(info(op).name) + "' is not defined for this type");
}

template <class Number> bool compare(Op op, Number a, Number b) {
    switch (op) {
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Greater: return a > b;
    case Op::GreaterEqual: return a >= b;
    case Op::Equal: return a == b;
    default: return a != b;
    }
}

double real_operation(Op op, double a, double b, double c) {
    switch (op) {
    case Op::Neg: return -a;
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Rem: return std::fmod(a, b);
    case Op::Modulo: {
        const double rest = std::fmod(a, b);
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case Op::Pow: return std::pow(a, b);
    // Unlike fmin and fmax, these keep a NaN, so that the use of an undefined value shows.
    case Op::Min: return a < b || std::isnan(a) ? a : b;
    case Op::Max: return a > b || std::isnan(a) ? a : b;
    case Op::Abs: return std::abs(a);
    case Op::CopySign: return std::copysign(a, b);
    case Op::Hypot: return std::hypot(a, b);
    case Op::Fma: return std::fma(a, b, c);
    case Op::Atan2: return std::atan2(a, b);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Cbrt: return std::cbrt(a);
    case Op::Exp: return std::exp(a);
    case Op::Exp2: return std::exp2(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Log: return std::log(a);
    case Op::Log2: return std::log2(a);
    case Op::Log10: return std::log10(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Tan: return std::tan(a);
    case Op::Asin: return std::asin(a);
    case Op::Acos: return std::acos(a);
    case Op::Atan: return std::atan(a);
    case Op::Sinh: return std::sinh(a);
    case Op::Cosh: return std::cosh(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Asinh: return std::asinh(a);
    case Op::Acosh: return std::acosh(a);
    case Op::Atanh: return std::atanh(a);
    case Op::Erf: return std::erf(a);
    case Op::Erfc: return std::erfc(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Trunc: return std::trunc(a);
    case Op::Round: return std::round(a);
    case Op::Rint: return std::rint(a);
    default: undefined_operation(op);
    }
}

std::uint64_t division(Op op, std::int64_t a, std::int64_t b, Type type) {
    if (b == 0) fail(Fault::Arithmetic, "an integer is divided by zero");
    const auto ua = static_cast<std::uint64_t>(a);
    const auto ub = static_cast<std::uint64_t>(b);
    if (is_unsigned(type)) return op == Op::Div ? ua / ub : ua % ub;
    if (b == -1) return op == Op::Div ? -ua : 0; // The least integer would overflow.
    if (op == Op::Div) return a / b;
    const std::int64_t rest = a % b;
    return op == Op::Modulo && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

std::uint64_t power(std::int64_t base, std::int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    std::uint64_t result = 1;
    auto square = static_cast<std::uint64_t>(base);
    for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1, square *= square)
        if ((bits & 1) != 0) result *= square;
    return result;
}

std::uint64_t integer_operation(Op op, std::int64_t a, std::int64_t b, Type type) {
    const auto ua = static_cast<std::uint64_t>(a);
    const auto ub = static_cast<std::uint64_t>(b);
    switch (op) {
    case Op::Neg: return -ua;
    case Op::Add: return ua + ub;
    case Op::Sub: return ua - ub;
    case Op::Mul: return ua * ub;
    case Op::Div:
    case Op::Rem:
    case Op::Modulo: return division(op, a, b, type);
    case Op::Pow: return power(a, b);
    case Op::Min:
    case Op::Max: return (is_unsigned(type) ? ua < ub : a < b) == (op == Op::Min) ? ua : ub;
    case Op::Abs: return is_signed(type) && a < 0 ? -ua : ua;
    case Op::CopySign: return (a < 0) == (b < 0) ? ua : -ua;
    case Op::Not: return a == 0;
    case Op::BitNot: return ~ua;
    case Op::And:
    case Op::BitAnd: return ua & ub;
    case Op::Or:
    case Op::BitOr: return ua | ub;
    case Op::BitXor: return ua ^ ub;
    case Op::ShiftLeft: return ub < 64 ? ua << ub : 0;
    case Op::ShiftRight:
        return is_signed(type) ? a >> std::min<std::uint64_t>(ub, 63) : ub < 64 ? ua >> ub : 0;
    default: undefined_operation(op);
    }
}

} // namespace

void fail(Fault fault, const std::string& message) { throw RunError(fault, message, {}); }

Cell undefined(Type type) {
    if (is_real(type)) return {.real = std::numeric_limits<double>::quiet_NaN()};
    return wrapped(0xA5A5A5A5A5A5A5A5, type);
}

Cell to_cell(double value, Type type) {
    if (is_real(type)) return rounded(value, type);
    if (type == Type::Bool) return {value != 0};
    if (value >= 0 && value < 0x1p64) return wrapped(static_cast<std::uint64_t>(value), type);
    return value < 0 && value >= -0x1p63 ? wrapped(static_cast<std::int64_t>(value), type) : undefined(type);
}

double to_double(Cell cell, Type type) {
    if (is_real(type)) return cell.real;
    return type == Type::U64 ? static_cast<double>(static_cast<std::uint64_t>(cell.integer))
                             : static_cast<double>(cell.integer);
}

Cell sum(Cell a, Cell b, Type type) {
    return is_real(type) ? rounded(a.real + b.real, type)
                         : wrapped(integer_operation(Op::Add, a.integer, b.integer, type), type);
}

Cell compute(const Node& node, const Cell* operands) {
    const Op op = node.op;
    const Type from = node.operands[0]->type;
    const Cell a = operands[0];
    const Cell b = operands[node.operands.size() > 1 ? 1 : 0];
    const Cell c = operands[node.operands.size() - 1];
    if (op == Op::Select) return a.integer != 0 ? b : c;
    if (op == Op::Convert)
        return is_real(from) || is_real(node.type) ? to_cell(to_double(a, from), node.type)
                                                   : wrapped(a.integer, node.type);
    if (is_comparison(op)) {
        if (is_real(from)) return {compare(op, a.real, b.real)};
        return {is_unsigned(from) ? compare<std::uint64_t>(op, a.integer, b.integer)
                                  : compare(op, a.integer, b.integer)};
    }
    if (!is_real(from)) return wrapped(integer_operation(op, a.integer, b.integer, from), node.type);
    const double second = op == Op::Pow ? to_double(b, node.operands[1]->type) : b.real;
    return rounded(real_operation(op, a.real, second, op == Op::Fma ? c.real : 0), node.type);
}

} // namespace ebbtide::ir::interpreter
