#include "frontend/clang/indices.h"

#include "ir/build.h"

#include <algorithm>
#include <limits>

namespace ebbtide::frontend::c {
using namespace ir;
namespace {

bool is_ring(const Expr& expr) { return expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul; }

bool fits_int(std::int64_t value) {
    return value > std::numeric_limits<std::int32_t>::min() &&
           value <= std::numeric_limits<std::int32_t>::max();
}

bool is_counter_plus_constant(const Expr& expr, const VarSet& counters) {
    if (expr->op == Op::Convert) return expr->operands[0]->var && counters.contains(expr->operands[0]->var);
    const auto is_short = [](const Expr& operand) {
        return operand->op == Op::Integer && fits_int(operand->integer);
    };
    return is_ring(expr) && std::ranges::all_of(expr->operands, [&](const Expr& operand) {
               return is_short(operand) || is_counter_plus_constant(operand, counters);
           });
}

/// Congruent to `expr` modulo 2^64.
Expr in_64_bits(const Expr& expr, const VarSet& counters) {
    const bool is_wide = bytes_of(expr->type) == 8 && is_integer(expr->type);
    if (!is_wide && !is_counter_plus_constant(expr, counters)) return convert(expr, ir::Type::I64);
    if (is_ring(expr))
        return apply(expr->op,
                     {in_64_bits(expr->operands[0], counters), in_64_bits(expr->operands[1], counters)});
    if (expr->op == Op::Convert && !is_real(expr->operands[0]->type))
        return in_64_bits(expr->operands[0], counters);
    return convert(expr, ir::Type::I64);
}

Expr exact_quotient(const Expr& bytes, int size) {
    if (bytes->op == Op::Integer)
        return bytes->integer % size == 0 ? integer(bytes->integer / size, bytes->type) : nullptr;
    if (bytes->op == Op::Convert && is_signed(bytes->operands[0]->type)) {
        const Expr inner = exact_quotient(bytes->operands[0], size);
        return inner ? convert(inner, bytes->type) : nullptr;
    }
    if (!is_ring(bytes)) return nullptr;
    const Expr left = exact_quotient(bytes->operands[0], size);
    const Expr right = exact_quotient(bytes->operands[1], size);
    if (bytes->op != Op::Mul) return left && right ? apply(bytes->op, {left, right}) : nullptr;
    return right ? mul(bytes->operands[0], right) : left ? mul(left, bytes->operands[1]) : nullptr;
}

} // namespace

Expr as_index(const Expr& value, const VarSet& counters) {
    if (value->type == ir::Type::I32) return value;
    if (bytes_of(value->type) < 4) return convert(value, ir::Type::I32);
    Expr wide = in_64_bits(value, counters);
    if (wide->op == Op::Integer && fits_int(wide->integer)) return integer(wide->integer);
    return wide->op == Op::Convert && wide->operands[0]->type == ir::Type::I32 ? wide->operands[0] : wide;
}

Expr elements_in(const Expr& bytes, int size) {
    const Expr total = as_index(bytes);
    const Expr quotient = size == 1 ? total : exact_quotient(total, size);
    return as_index(quotient ? quotient : divide(total, integer(size, total->type)));
}

} // namespace ebbtide::frontend::c
