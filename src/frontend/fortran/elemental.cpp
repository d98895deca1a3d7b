// Elemental intrinsic functions, under their generic and their specific names.
#include "frontend/fortran/lowering.h"

#include <algorithm>
#include <numbers>

#include <limits>

namespace ebbtide::frontend::fortran {
namespace {

/// The result is converted to the type of the call afterwards.
using Formula = std::function<Expr(const Exprs&)>;

struct Intrinsic {
    std::string_view names; ///< Separated by blanks.
    /// Of the operands; a KIND is not one. Empty if all arguments are operands, and their order is free.
    std::vector<std::string_view> keywords;
    Formula formula; ///< Null where the IR has no operation.
};

Formula plain(Op op) {
    return [op](const Exprs& x) { return ir::apply(op, x); };
}

Formula chained(Op op) {
    return [op](const Exprs& x) {
        Expr result = x[0];
        for (std::size_t k = 1; k < x.size(); ++k) result = ir::apply(op, {result, x[k]});
        return result;
    };
}

Expr like(const Expr& model, double value) { return ir::number(value, model->type); }
Expr at_least_zero(const Expr& x) { return ir::apply(Op::Max, {x, like(x, 0)}); }
Expr is_negative(const Expr& x) { return ir::apply(Op::Less, {x, like(x, 0)}); }
Expr bit(const Exprs& x) { return ir::apply(Op::ShiftLeft, {like(x[0], 1), x[1]}); }

Expr sign(const Exprs& x) {
    if (ir::is_real(x[0]->type)) return ir::apply(Op::CopySign, x);
    const Expr magnitude = ir::apply(Op::Abs, {x[0]});
    return ir::select(is_negative(x[1]), ir::neg(magnitude), magnitude);
}

/// Fills with zeros, which the IR's shift does not.
Expr shift_right(const Exprs& x) {
    const Expr magnitude_bits = ir::integer(INT64_MAX >> (64 - 8 * ir::bytes_of(x[0]->type)), x[0]->type);
    const Expr once =
        ir::apply(Op::BitAnd, {ir::apply(Op::ShiftRight, {x[0], ir::integer(1)}), magnitude_bits});
    return ir::select(ir::apply(Op::Equal, {x[1], like(x[1], 0)}), x[0],
                      ir::apply(Op::ShiftRight, {once, at_least_zero(ir::add(x[1], -1))}));
}

Expr shift(const Exprs& x) {
    return ir::select(is_negative(x[1]), shift_right({x[0], ir::neg(x[1])}),
                      ir::apply(Op::ShiftLeft, {x[0], at_least_zero(x[1])}));
}

Formula of_degrees(Op op) {
    return
        [op](const Exprs& x) { return ir::apply(op, {ir::mul(x[0], like(x[0], std::numbers::pi / 180))}); };
}

Formula in_degrees(Op op) {
    return [op](const Exprs& x) { return ir::mul(ir::apply(op, x), like(x[0], 180 / std::numbers::pi)); };
}

const std::vector<Intrinsic>& intrinsics() {
    static const std::vector<Intrinsic> table = {
        {"abs iabs dabs", {"a"}, plain(Op::Abs)},
        {"sqrt dsqrt", {"x"}, plain(Op::Sqrt)},
        {"exp dexp", {"x"}, plain(Op::Exp)},
        {"log alog dlog", {"x"}, plain(Op::Log)},
        {"log10 alog10 dlog10", {"x"}, plain(Op::Log10)},
        {"sin dsin", {"x"}, plain(Op::Sin)},
        {"cos dcos", {"x"}, plain(Op::Cos)},
        {"tan dtan", {"x"}, plain(Op::Tan)},
        {"asin dasin", {"x"}, plain(Op::Asin)},
        {"acos dacos", {"x"}, plain(Op::Acos)},
        {"atan datan atan2 datan2",
         {"y", "x"},
         [](const Exprs& x) { return ir::apply(x.size() == 1 ? Op::Atan : Op::Atan2, x); }},
        {"sinh dsinh", {"x"}, plain(Op::Sinh)},
        {"cosh dcosh", {"x"}, plain(Op::Cosh)},
        {"tanh dtanh", {"x"}, plain(Op::Tanh)},
        {"asinh dasinh", {"x"}, plain(Op::Asinh)},
        {"acosh dacosh", {"x"}, plain(Op::Acosh)},
        {"atanh datanh", {"x"}, plain(Op::Atanh)},
        {"erf derf", {"x"}, plain(Op::Erf)},
        {"erfc derfc", {"x"}, plain(Op::Erfc)},
        {"sind", {"x"}, of_degrees(Op::Sin)},
        {"cosd", {"x"}, of_degrees(Op::Cos)},
        {"tand", {"x"}, of_degrees(Op::Tan)},
        {"asind", {"x"}, in_degrees(Op::Asin)},
        {"acosd", {"x"}, in_degrees(Op::Acos)},
        {"atand atan2d",
         {"y", "x"},
         [](const Exprs& x) { return in_degrees(x.size() == 1 ? Op::Atan : Op::Atan2)(x); }},
        {"hypot", {"x", "y"}, plain(Op::Hypot)},
        {"mod amod dmod", {"a", "p"}, plain(Op::Rem)},
        {"modulo", {"a", "p"}, plain(Op::Modulo)},
        {"max max0 max1 amax0 amax1 dmax1", {}, chained(Op::Max)},
        {"min min0 min1 amin0 amin1 dmin1", {}, chained(Op::Min)},
        {"sign isign dsign", {"a", "b"}, sign},
        {"dim idim ddim", {"x", "y"}, [](const Exprs& x) { return at_least_zero(ir::sub(x[0], x[1])); }},
        {"dprod", {"x", "y"}, [](const Exprs& x) { return ir::mul(ir::convert(x[0], ir::Type::F64), x[1]); }},
        {"scale",
         {"x", "i"},
         [](const Exprs& x) { return ir::mul(x[0], ir::apply(Op::Pow, {like(x[0], 2), x[1]})); }},
        {"real dble float dfloat sngl int ifix idint int2 int8", {"a"}, [](const Exprs& x) { return x[0]; }},
        {"logical", {"l"}, [](const Exprs& x) { return x[0]; }},
        {"aint dint", {"a"}, plain(Op::Trunc)},
        {"anint dnint nint idnint", {"a"}, plain(Op::Round)},
        {"floor", {"a"}, plain(Op::Floor)},
        {"ceiling", {"a"}, plain(Op::Ceil)},
        {"merge",
         {"tsource", "fsource", "mask"},
         [](const Exprs& x) { return ir::select(x[2], x[0], x[1]); }},
        {"isnan __builtin_ieee_is_nan",
         {"x"},
         [](const Exprs& x) { return ir::apply(Op::NotEqual, {x[0], x[0]}); }},
        {"ieee_is_finite",
         {"x"},
         [](const Exprs& x) {
             const double largest = x[0]->type == ir::Type::F32 ? std::numeric_limits<float>::max()
                                                                : std::numeric_limits<double>::max();
             return ir::apply(Op::LessEqual, {ir::apply(Op::Abs, {x[0]}), ir::real(largest, x[0]->type)});
         }},
        {"not", {"i"}, plain(Op::BitNot)},
        {"iand and", {"i", "j"}, plain(Op::BitAnd)},
        {"ior or", {"i", "j"}, plain(Op::BitOr)},
        {"ieor xor", {"i", "j"}, plain(Op::BitXor)},
        {"shiftl lshift", {"i", "shift"}, plain(Op::ShiftLeft)},
        {"shifta rshift", {"i", "shift"}, plain(Op::ShiftRight)},
        {"shiftr", {"i", "shift"}, shift_right},
        {"ishft", {"i", "shift"}, shift},
        {"btest", {"i", "pos"}, [](const Exprs& x) { return ir::apply(Op::BitAnd, {x[0], bit(x)}); }},
        {"ibset", {"i", "pos"}, [](const Exprs& x) { return ir::apply(Op::BitOr, {x[0], bit(x)}); }},
        {"ibclr",
         {"i", "pos"},
         [](const Exprs& x) { return ir::apply(Op::BitAnd, {x[0], ir::apply(Op::BitNot, {bit(x)})}); }},
        {"gamma log_gamma erfc_scaled bessel_j0 bessel_j1 bessel_y0 bessel_y1", {"x"}, nullptr},
        {"exponent fraction spacing rrspacing", {"x"}, nullptr},
        {"nearest", {"x", "s"}, nullptr},
        {"set_exponent", {"x", "i"}, nullptr},
        {"popcnt poppar leadz trailz", {"i"}, nullptr},
        {"ibits", {"i", "pos", "len"}, nullptr},
        {"ishftc", {"i", "shift", "size"}, nullptr},
    };
    return table;
}

const Intrinsic* find_intrinsic(std::string_view name) {
    static const auto by_name = [] {
        std::map<std::string_view, const Intrinsic*> index;
        for (const Intrinsic& intrinsic : intrinsics())
            for (std::size_t start = 0; start < intrinsic.names.size();) {
                const std::size_t end = std::min(intrinsic.names.find(' ', start), intrinsic.names.size());
                index[intrinsic.names.substr(start, end - start)] = &intrinsic;
                start = end + 1;
            }
        return index;
    }();
    return by_name.contains(name) ? by_name.at(name) : nullptr;
}

} // namespace

std::optional<Value> lower_elemental(Context& context, const Node& call, std::string_view name) {
    const Intrinsic* intrinsic = find_intrinsic(name);
    if (!intrinsic) return std::nullopt;
    Nodes arguments = arguments_of(call, intrinsic->keywords);
    if (!intrinsic->keywords.empty()) arguments.resize(intrinsic->keywords.size());
    std::vector<Value> operands;
    for (const Node* argument : arguments)
        if (argument) operands.push_back(lower_value(context, *argument));
    const ir::Type type = type_of(context, call);
    if (intrinsic->formula) return elementwise(operands, type, intrinsic->formula);
    return elementwise(operands, type, [&context, name, type](const Exprs& x) {
        return opaque_function(context, name, type, x);
    });
}

} // namespace ebbtide::frontend::fortran
