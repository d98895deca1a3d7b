#include "frontend/fortran/complex/arithmetic.h"

namespace ebbtide::frontend::fortran {
namespace {

Expr like(const Expr& model, double value) { return ir::number(value, model->type); }
bool is_zero(const Expr& x) { return ir::is_constant(x, 0); }
Expr of(Op op, const Expr& x) { return ir::apply(op, {x}); }
Expr equals_zero(const Expr& x) { return ir::apply(Op::Equal, {x, like(x, 0)}); }

// The imaginary part of a real operand is a zero, which these leave out.
Expr times(const Expr& a, const Expr& b) { return is_zero(a) ? a : is_zero(b) ? b : ir::mul(a, b); }
Expr plus(const Expr& a, const Expr& b) { return is_zero(a) ? b : is_zero(b) ? a : ir::add(a, b); }
Expr minus(const Expr& a, const Expr& b) { return is_zero(b) ? a : is_zero(a) ? ir::neg(b) : ir::sub(a, b); }

Parts one_like(const Parts& model) { return {like(model.re, 1), like(model.re, 0)}; }

Parts select(const Expr& condition, const Parts& then, const Parts& otherwise) {
    return {ir::select(condition, then.re, otherwise.re), ir::select(condition, then.im, otherwise.im)};
}

} // namespace

Expr ComplexArithmetic::held(const Expr& value, const char* name) const {
    return value->op <= Op::Load ? value : remember(context_, name, value);
}

Parts ComplexArithmetic::held(const Parts& a) const { return {held(a.re, "re"), held(a.im, "im")}; }

Parts ComplexArithmetic::add(const Parts& a, const Parts& b) { return {plus(a.re, b.re), plus(a.im, b.im)}; }
Parts ComplexArithmetic::negate(const Parts& a) {
    return {ir::neg(a.re), is_zero(a.im) ? a.im : ir::neg(a.im)};
}
Parts ComplexArithmetic::conjugate(const Parts& a) { return {a.re, ir::neg(a.im)}; }
Expr ComplexArithmetic::modulus(const Parts& a) { return ir::apply(Op::Hypot, {a.re, a.im}); }

Parts ComplexArithmetic::multiply(const Parts& a, const Parts& b) const {
    const Parts x = is_zero(b.im) || is_zero(b.re) ? a : held(a);
    const Parts y = is_zero(a.im) || is_zero(a.re) ? b : held(b);
    return {minus(times(x.re, y.re), times(x.im, y.im)), plus(times(x.re, y.im), times(x.im, y.re))};
}

Parts ComplexArithmetic::divide(const Parts& a, const Parts& b) const {
    const Parts y = held(b);
    if (is_zero(y.im)) return {ir::divide(a.re, y.re), ir::divide(a.im, y.re)};
    // Dividing by the modulus twice keeps its square from overflowing.
    const Expr size = held(modulus(y), "modulus");
    const Parts scaled = multiply(a, {ir::divide(y.re, size), ir::neg(ir::divide(y.im, size))});
    return {ir::divide(scaled.re, size), ir::divide(scaled.im, size)};
}

Parts ComplexArithmetic::whole_power(const Parts& base, const Expr& exponent) const {
    const Parts z = held(base);
    if (const auto count = ir::integer_value(exponent)) {
        if (*count < 0) return divide(one_like(z), whole_power(z, ir::integer(-*count, ir::Type::I64)));
        if (*count < 2) return *count == 0 ? one_like(z) : z;
        const Parts half = held(whole_power(z, ir::integer(*count / 2, ir::Type::I64)));
        const Parts square = multiply(half, half);
        return *count % 2 == 0 ? square : multiply(square, z);
    }
    const Expr is_negative = ir::apply(Op::Less, {exponent, like(exponent, 0)});
    const Parts factor =
        held(select(is_negative, divide(one_like(z), held(select(is_negative, z, one_like(z)))), z));
    const Parts result{remember(context_, "power_re", like(z.re, 1)),
                       remember(context_, "power_im", like(z.re, 0))};
    ir::Block step = block_of(context_, [&] {
        const Parts next = held(multiply(result, factor));
        emit(context_, ir::assign(result.re, next.re));
        emit(context_, ir::assign(result.im, next.im));
    });
    emit(context_, ir::for_loop(ir::temporary("k", exponent->type), ir::integer(1), of(Op::Abs, exponent),
                                nullptr, std::move(step)));
    return result;
}

Parts ComplexArithmetic::power(const Parts& base, const Parts& exponent) const {
    const Parts w = held(exponent);
    if (is_zero(w.im) && w.re->op == Op::Real && w.re->real >= 0 && w.re->real <= 64 &&
        w.re->real == static_cast<int>(w.re->real))
        return whole_power(base, ir::integer(static_cast<int>(w.re->real)));
    const Parts z = held(base);
    const Expr is_origin = held(ir::both(equals_zero(z.re), equals_zero(z.im)), "is_zero");
    const Parts elsewhere = function("exp", multiply(w, function("log", select(is_origin, one_like(z), z))));
    return select(is_origin, {like(z.re, 0), like(z.re, 0)}, elsewhere);
}

/// The larger part comes from a sum, and the smaller from a quotient, so that nothing cancels.
Parts ComplexArithmetic::square_root(const Parts& z) const {
    const Expr is_right = ir::apply(Op::GreaterEqual, {z.re, like(z.re, 0)});
    const Expr sum = ir::add(modulus(z), ir::select(is_right, z.re, ir::neg(z.re)));
    const Expr larger = held(of(Op::Sqrt, ir::mul(like(sum, 0.5), sum)), "root");
    const Expr smaller =
        held(ir::divide(z.im, ir::select(equals_zero(larger), like(sum, 1), ir::mul(like(sum, 2), larger))),
             "root");
    const Expr sign = ir::apply(Op::CopySign, {like(sum, 1), z.im});
    return select(is_right, {larger, smaller}, {ir::mul(sign, smaller), ir::mul(sign, larger)});
}

bool ComplexArithmetic::has_function(std::string_view name) {
    static const std::set<std::string_view> names = {"sqrt", "exp",  "log",  "sin",  "cos",
                                                     "tan",  "sinh", "cosh", "tanh", "conjg"};
    return names.contains(name);
}

Parts ComplexArithmetic::function(std::string_view name, const Parts& argument) const {
    if (name == "conjg") return conjugate(argument);
    const Parts z = held(argument);
    if (name == "sqrt") return square_root(z);
    if (name == "log") return {of(Op::Log, modulus(z)), ir::apply(Op::Atan2, {z.im, z.re})};
    if (name == "exp") {
        const Expr size = is_zero(z.re) ? like(z.re, 1) : held(of(Op::Exp, z.re), "modulus");
        return {ir::mul(size, of(Op::Cos, z.im)), ir::mul(size, of(Op::Sin, z.im))};
    }
    if (name == "tan") return divide(function("sin", z), function("cos", z));
    if (name == "tanh") return divide(function("sinh", z), function("cosh", z));
    const auto product = [&](Op of_re, Op of_im) { return ir::mul(of(of_re, z.re), of(of_im, z.im)); };
    if (name == "sin") return {product(Op::Sin, Op::Cosh), product(Op::Cos, Op::Sinh)};
    if (name == "cos") return {product(Op::Cos, Op::Cosh), ir::neg(product(Op::Sin, Op::Sinh))};
    if (name == "sinh") return {product(Op::Sinh, Op::Cos), product(Op::Cosh, Op::Sin)};
    return {product(Op::Cosh, Op::Cos), product(Op::Sinh, Op::Sin)};
}

} // namespace ebbtide::frontend::fortran
