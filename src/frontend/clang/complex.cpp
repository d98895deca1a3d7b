// Complex arithmetic, written out on the real and imaginary parts.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

using ir::add;
using ir::mul;
using ir::sub;

Expr of(Op op, const Expr& x) { return ir::apply(op, {x}); }
Expr imaginary(const Parts& z) { return z.im ? z.im : ir::real(0, z.re->type); }
Parts converted(const Parts& z, ir::Type type) {
    return {ir::convert(z.re, type), z.im ? ir::convert(z.im, type) : nullptr};
}

/// Builds formulas, with each part that is used twice in a variable.
class Algebra {
public:
    Algebra(Lowering& l, Block& out) : l_(l), out_(out) {}

    Expr named(const Expr& x, const std::string& name) {
        return x->op == Op::Load && x->var->generated && x->operands.empty() ? x : saved(l_, x, name, out_);
    }
    Parts named(const Parts& z) { return {named(z.re, "re"), z.im ? named(z.im, "im") : nullptr}; }

    Parts combine(const std::string& symbol, const Parts& a, const Parts& b) {
        if (symbol == "*") return product(named(a), named(b));
        if (symbol == "/") return quotient(named(a), named(b));
        const Op op = symbol == "+" ? Op::Add : Op::Sub;
        return {ir::apply(op, {a.re, b.re}), !b.im           ? a.im
                                             : a.im          ? ir::apply(op, {a.im, b.im})
                                             : op == Op::Add ? b.im
                                                             : ir::neg(b.im)};
    }

    /// Nothing if `name` is not that of a function of one complex number.
    std::optional<Parts> function(const std::string& name, const Parts& given) {
        const Parts z = named(Parts{given.re, imaginary(given)});
        if (name == "conj") return Parts{z.re, ir::neg(z.im)};
        if (name == "cexp") return polar(named(of(Op::Exp, z.re), "modulus"), z.im);
        if (name == "clog")
            return Parts{of(Op::Log, ir::apply(Op::Hypot, {z.re, z.im})), ir::apply(Op::Atan2, {z.im, z.re})};
        if (name == "csqrt") return root(z);
        if (name == "csin")
            return Parts{mul(of(Op::Sin, z.re), of(Op::Cosh, z.im)),
                         mul(of(Op::Cos, z.re), of(Op::Sinh, z.im))};
        if (name == "ccos")
            return Parts{mul(of(Op::Cos, z.re), of(Op::Cosh, z.im)),
                         ir::neg(mul(of(Op::Sin, z.re), of(Op::Sinh, z.im)))};
        if (name == "csinh")
            return Parts{mul(of(Op::Sinh, z.re), of(Op::Cos, z.im)),
                         mul(of(Op::Cosh, z.re), of(Op::Sin, z.im))};
        if (name == "ccosh")
            return Parts{mul(of(Op::Cosh, z.re), of(Op::Cos, z.im)),
                         mul(of(Op::Sinh, z.re), of(Op::Sin, z.im))};
        if (name != "ctan" && name != "ctanh") return std::nullopt;
        const std::string ending = name.substr(4);
        return combine("/", function("csin" + ending, z).value_or(z),
                       function("ccos" + ending, z).value_or(z));
    }

private:
    static Parts polar(const Expr& modulus, const Expr& angle) {
        return {mul(modulus, of(Op::Cos, angle)), mul(modulus, of(Op::Sin, angle))};
    }

    static Parts product(const Parts& a, const Parts& b) {
        if (!a.im) return {mul(a.re, b.re), b.im ? mul(a.re, b.im) : nullptr};
        if (!b.im) return product(b, a);
        return {sub(mul(a.re, b.re), mul(a.im, b.im)), add(mul(a.re, b.im), mul(a.im, b.re))};
    }

    /// Through the modulus, whose square could overflow.
    Parts quotient(const Parts& a, const Parts& b) {
        if (!b.im) return {ir::divide(a.re, b.re), a.im ? ir::divide(a.im, b.re) : nullptr};
        const Expr modulus = named(ir::apply(Op::Hypot, {b.re, b.im}), "modulus");
        const Parts direction = named(Parts{ir::divide(b.re, modulus), ir::neg(ir::divide(b.im, modulus))});
        return quotient(product(a, direction), {modulus, nullptr});
    }

    Parts root(const Parts& z) {
        const Expr zero = ir::real(0, z.re->type);
        const Expr half = ir::real(0.5, z.re->type);
        const Expr is_right = ir::apply(Op::GreaterEqual, {z.re, zero});
        const Expr sum = add(ir::apply(Op::Hypot, {z.re, z.im}), ir::select(is_right, z.re, ir::neg(z.re)));
        const Expr larger = named(of(Op::Sqrt, mul(half, sum)), "larger");
        const Expr smaller =
            named(ir::select(ir::apply(Op::Equal, {larger, zero}), zero, ir::divide(mul(half, z.im), larger)),
                  "smaller");
        const Expr sign = ir::apply(Op::CopySign, {ir::real(1, z.re->type), z.im});
        return {ir::select(is_right, larger, mul(sign, smaller)),
                ir::select(is_right, smaller, mul(sign, larger))};
    }

    Lowering& l_;
    Block& out_;
};

ir::Type part_type(const Node& node, const Type& type) {
    const Type& part = type.kind == Type::Complex ? *type.element : type;
    if (part.kind != Type::Scalar || (type.kind == Type::Complex && !ir::is_real(part.scalar)))
        refuse_type(node.position, part, "this");
    return part.scalar;
}

Parts parts_in(Lowering& l, const Place& place, const Type& type) {
    return {value_in(field_place(l, place, type, 0)), value_in(field_place(l, place, type, 1))};
}

/// Without the `f` of single precision.
std::string complex_function(const Lowering& l, const Node& call) {
    std::string name = library_name(l, call);
    if (name.ends_with('f')) name.pop_back();
    return name;
}

Parts lower_complex_call(Lowering& l, const Node& call, Block& out) {
    static const std::set<std::string> known{"conj", "cexp",  "clog",  "csqrt", "csin",
                                             "ccos", "csinh", "ccosh", "ctan",  "ctanh"};
    Algebra algebra(l, out);
    const std::string name = complex_function(l, call);
    if (name == "complex") {
        const Expr re = lower_value(l, call[1], out);
        return {re, lower_value(l, call[2], out)};
    }
    if (name == "cpow") {
        const Parts logarithm = algebra.function("clog", lower_parts(l, call[1], out)).value_or(Parts{});
        const Parts exponent = algebra.combine("*", logarithm, lower_parts(l, call[2], out));
        return algebra.function("cexp", exponent).value_or(Parts{});
    }
    if (known.contains(name)) return algebra.function(name, lower_parts(l, call[1], out)).value_or(Parts{});
    const Place result = make_temporary(l, *call.type, callee_name(call) + "_result", Holding::Whole, out);
    lower_call(l, call, {value_in(result)}, out);
    return parts_in(l, result, *call.type);
}

Parts lower_complex_assignment(Lowering& l, const Node& node, Block& out) {
    if (node.kind != Syntax::Assign) refuse_construct(node);
    const Place target = lower_place(l, node[0], out);
    Parts value = lower_parts(l, node[1], out);
    const Parts before = parts_in(l, target, *node.type);
    const bool accumulates = node.text == "+" || node.text == "-";
    Algebra algebra(l, out);
    if (accumulates) value = algebra.named(value);
    if (!node.text.empty()) {
        const ir::Type type = part_type(node, *node.operand_type);
        value = algebra.combine(node.text, converted(before, type), converted(value, type));
    }
    if (!accumulates) {
        store_parts(l, target, *node.type, value, out);
        return before;
    }
    store(l, before.re, value.re, out);
    store(l, before.im, value.im, out);
    return before;
}

Parts lower_complex_choice(Lowering& l, const Node& node, Block& out) {
    const Place result = make_temporary(l, *node.type, "chosen", Holding::Parts, out);
    ir::Stmt choice = ir::if_then(lower_condition(l, node[0], out), {}, {}, l.position);
    initialise(l, result, *node.type, &node[1], choice.body);
    initialise(l, result, *node.type, &node[2], choice.otherwise);
    out.push_back(std::move(choice));
    return parts_in(l, result, *node.type);
}

} // namespace

Parts lower_parts(Lowering& l, const Node& node, Block& out) {
    if (node.type->kind != Type::Complex) return {lower_value(l, node, out), nullptr};
    const ir::Type type = part_type(node, *node.type);
    if (node.kind == Syntax::Cast) return converted(lower_parts(l, node[0], out), type);
    if (node.kind == Syntax::Call) return lower_complex_call(l, node, out);
    if (node.kind == Syntax::Assign || is_increment(node)) return lower_complex_assignment(l, node, out);
    if (node.kind == Syntax::Conditional) return lower_complex_choice(l, node, out);
    if (node.kind == Syntax::List) {
        Parts parts = node.children.empty() ? Parts{ir::real(0, type)} : lower_parts(l, node[0], out);
        if (node.children.size() > 1) parts.im = lower_value(l, node[1], out);
        return converted(parts, type);
    }
    if (node.kind == Syntax::Binary) {
        if (node.text == ",") {
            lower_effects(l, node[0], out);
            return lower_parts(l, node[1], out);
        }
        const Parts left = converted(lower_parts(l, node[0], out), type);
        return Algebra(l, out).combine(node.text, left, converted(lower_parts(l, node[1], out), type));
    }
    if (node.kind != Syntax::Unary || node.text == "*")
        return parts_in(l, lower_place(l, node, out), *node.type);
    const Parts z = converted(lower_parts(l, node[0], out), type);
    if (node.text == "i") return {ir::real(0, type), z.re};
    return {node.text == "-" ? ir::neg(z.re) : z.re, node.text != "+" && z.im ? ir::neg(z.im) : z.im};
}

void store_parts(Lowering& l, const Place& place, const Type& type, const Parts& parts, Block& out) {
    const Parts target = parts_in(l, place, type);
    // It may read the real part, which is about to change.
    const Expr im = Algebra(l, out).named(imaginary(parts), "im");
    const bool is_overwritten = ir::same(im, target.re);
    const Expr kept = is_overwritten ? saved(l, im, "im", out) : im;
    store(l, target.re, parts.re, out);
    store(l, target.im, kept, out);
}

Expr lower_from_complex(Lowering& l, const Node& node, Block& out) {
    const bool has_complex = std::ranges::any_of(node.children, [](const Node* operand) {
        return operand && operand->type && operand->type->kind == Type::Complex;
    });
    if (!has_complex) return nullptr;
    const std::string name = node.kind == Syntax::Call ? complex_function(l, node) : node.text;
    if (node.kind == Syntax::Binary && (name == "==" || name == "!=")) {
        const Parts a = lower_parts(l, node[0], out);
        const Parts b = lower_parts(l, node[1], out);
        const Expr agree =
            ir::both(ir::apply(Op::Equal, {a.re, b.re}), ir::apply(Op::Equal, {imaginary(a), imaginary(b)}));
        return name == "==" ? agree : ir::negation(agree);
    }
    const bool is_conversion = node.kind == Syntax::Cast && node.type->scalar != ir::Type::Bool;
    const bool is_real_part = is_conversion || name == "creal" || name == "__real";
    if (!is_real_part && name != "cimag" && name != "__imag" && name != "cabs" && name != "carg")
        return nullptr;
    const Parts z = lower_parts(l, *node.children.back(), out);
    if (name == "cabs") return ir::apply(Op::Hypot, {z.re, imaginary(z)});
    if (name == "carg") return ir::apply(Op::Atan2, {imaginary(z), z.re});
    return is_real_part ? z.re : imaginary(z);
}

} // namespace ebbtide::frontend::c
