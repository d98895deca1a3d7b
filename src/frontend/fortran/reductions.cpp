// Intrinsic functions that combine the elements of arrays.
#include "frontend/fortran/lowering.h"

#include <cfloat>

namespace ebbtide::frontend::fortran {
namespace {

struct Reduction {
    const char* result_name;
    Op combine;
};

Expr identity(Op combine, ir::Type type) {
    if (combine != Op::Max && combine != Op::Min)
        return ir::number(combine == Op::Mul || combine == Op::And ? 1 : 0, type);
    if (ir::is_real(type)) {
        const double huge = type == ir::Type::F32 ? FLT_MAX : DBL_MAX;
        return ir::real(combine == Op::Max ? -huge : huge, type);
    }
    const std::int64_t huge = INT64_MAX >> (64 - 8 * ir::bytes_of(type));
    return ir::integer(combine == Op::Max ? -huge - 1 : huge, type);
}

template <class T> std::vector<T> without(std::vector<T> items, std::size_t place) {
    items.erase(items.begin() + static_cast<std::ptrdiff_t>(place));
    return items;
}

/// The arguments that most of these functions share.
struct Operands {
    Value array;
    std::optional<Value> mask;
    std::optional<std::size_t> dim; ///< Only if the result is an array.
    Expr back = ir::boolean(false);
};

/// `arguments` are ARRAY, DIM, MASK, KIND and BACK.
Operands lower_operands(Context& context, Nodes arguments) {
    if (arguments[1] && arguments[1]->type.category == Category::Logical)
        std::swap(arguments[1], arguments[2]);
    Operands operands{lower_value(context, *arguments[0])};
    if (arguments[1] && operands.array.axes.size() > 1) operands.dim = lower_dim(context, *arguments[1]);
    if (arguments[2]) operands.mask = lower_value(context, *arguments[2]);
    if (arguments[4]) operands.back = lower_scalar(context, *arguments[4]);
    return operands;
}

Operands lower_operands(Context& context, const Node& call, std::string_view first) {
    Nodes arguments = arguments_of(call, {first, "dim", first == "mask" ? "" : "mask", "kind", "back"});
    if (first == "mask") arguments[2] = nullptr;
    return lower_operands(context, arguments);
}

Value reduce(Context& context, const Node& call, const Reduction& reduction, const Operands& operands) {
    const ir::Type type = type_of(context, call);
    const Value& array = operands.array;
    const std::optional<std::size_t>& dim = operands.dim;
    Value result = dim ? result_array(context, call, reduction.result_name, without(array.axes, *dim))
                       : whole(ir::temporary(reduction.result_name, type));
    copy_elements(context, result, scalar_value(identity(reduction.combine, type)));
    loop_nest(context, array.axes, [&](const Exprs& offsets) {
        masked(context, operands.mask, offsets, [&] {
            const Expr item = operands.array.at(offsets);
            const Expr target = result.at(operands.dim ? without(offsets, *operands.dim) : Exprs());
            emit(context, reduction.combine == Op::Add
                              ? ir::accumulate(target, item)
                              : ir::assign(target, ir::apply(reduction.combine, {target, item})));
        });
    });
    return result;
}

/// The places, from 1, of the first element (with `back`, the last) that no other is `better` than; or zeros.
Exprs locate(Context& context, const Value& array, const std::optional<Value>& mask, Op better,
             const Expr& back, ir::Type type) {
    Exprs places;
    while (places.size() < array.axes.size())
        places.push_back(remember(context, "place", ir::integer(0, type)));
    const Expr best = remember(context, "best", ir::number(0, array.type));
    loop_nest(context, array.axes, [&](const Exprs& offsets) {
        masked(context, mask, offsets, [&] {
            const Expr item = array.at(offsets);
            const Expr is_first = ir::apply(Op::Equal, {places[0], ir::integer(0)});
            ir::Block take = block_of(context, [&] {
                emit(context, ir::assign(best, item));
                for (std::size_t k = 0; k < places.size(); ++k)
                    emit(context, ir::assign(places[k], tidy(ir::add(offsets[k], 1))));
            });
            const Expr wins = ir::apply(Op::Or, {ir::apply(better, {item, best}),
                                                 ir::both(back, ir::apply(Op::Equal, {item, best}))});
            emit(context, ir::if_then(ir::apply(Op::Or, {is_first, wins}), std::move(take)));
        });
    });
    return places;
}

/// The line of `array` along `dim` that passes through `others`.
Value line_of(const Value& array, std::size_t dim, const Exprs& others) {
    if (!array.is_array()) return array;
    return {.type = array.type, .axes = {array.axes[dim]}, .at = [=](const Exprs& along) {
                Exprs offsets = others;
                offsets.insert(offsets.begin() + static_cast<std::ptrdiff_t>(dim), along[0]);
                return array.at(offsets);
            }};
}

Value lower_location(Context& context, const Node& call, const Operands& operands, Op better) {
    const ir::Type type = type_of(context, call);
    if (!operands.dim) {
        const Exprs places = locate(context, operands.array, operands.mask, better, operands.back, type);
        return call.rank == 0 ? scalar_value(places[0]) : list_of(places);
    }
    const std::size_t dim = *operands.dim;
    Value result = result_array(context, call, "places", without(operands.array.axes, dim));
    loop_nest(context, result.axes, [&](const Exprs& others) {
        std::optional<Value> mask;
        if (operands.mask) mask = line_of(*operands.mask, dim, others);
        const Exprs places =
            locate(context, line_of(operands.array, dim, others), mask, better, operands.back, type);
        emit(context, ir::assign(result.at(others), places[0]));
    });
    return result;
}

/// The first match is the `maxloc` of equal elements, masked by the matches.
Value lower_findloc(Context& context, const Node& call) {
    const Nodes arguments = arguments_of(call, {"array", "value", "dim", "mask", "kind", "back"});
    Operands operands = lower_operands(context, without(arguments, 1));
    const Value mask = operands.mask.value_or(scalar_value(ir::boolean(true)));
    operands.mask =
        elementwise({operands.array, lower_value(context, *arguments[1]), mask}, ir::Type::Bool,
                    [](const Exprs& x) { return ir::both(x[2], ir::apply(Op::Equal, {x[0], x[1]})); });
    operands.array = {.axes = operands.array.axes, .at = scalar_value(ir::integer(0)).at};
    return lower_location(context, call, operands, Op::Greater);
}

Value lower_dot_product(Context& context, const Node& call) {
    const Nodes arguments = arguments_of(call, {"vector_a", "vector_b"});
    const std::vector<Value> vectors = {lower_value(context, *arguments[0]),
                                        lower_value(context, *arguments[1])};
    const ir::Type type = type_of(context, call);
    const bool logical = type == ir::Type::Bool;
    const Value products =
        elementwise(vectors, type, [=](const Exprs& x) { return ir::apply(logical ? Op::And : Op::Mul, x); });
    return reduce(context, call, {"dot", logical ? Op::Or : Op::Add}, {products});
}

Value lower_norm(Context& context, const Node& call) {
    Operands operands = lower_operands(context, call, "x");
    const ir::Type type = operands.array.type;
    operands.array = elementwise({operands.array}, type,
                                 [](const Exprs& x) { return ir::apply(Op::Pow, {x[0], ir::integer(2)}); });
    const Scoped no_destination(context.destination_of, nullptr);
    return elementwise({reduce(context, call, {"squares", Op::Add}, operands)}, type,
                       [](const Exprs& x) { return ir::apply(Op::Sqrt, x); });
}

Value lower_matmul(Context& context, const Node& call) {
    const Nodes arguments = arguments_of(call, {"matrix_a", "matrix_b"});
    const Value a = stored(context, lower_value(context, *arguments[0]));
    const Value b = stored(context, lower_value(context, *arguments[1]));
    if (a.type == ir::Type::Bool)
        unsupported(context, call, "a logical matmul is not supported", "use 'any'");
    // The loops are rows, then the sum, then columns: the innermost runs along storage.
    const std::size_t inner = a.axes.size() - 1;
    std::vector<Axis> axes = a.axes;
    if (b.axes.size() == 2) axes.push_back(b.axes[1]);
    Value product = result_array(context, call, "matrix_product", without(axes, inner));
    copy_elements(context, product, scalar_value(ir::number(0, product.type)));
    loop_nest(context, axes, [&](const Exprs& offsets) {
        const auto split = offsets.begin() + static_cast<std::ptrdiff_t>(inner);
        const Expr left = a.at({offsets.begin(), split + 1});
        const Expr right = b.at({split, offsets.end()});
        emit(context, ir::accumulate(product.at(without(offsets, inner)), ir::mul(left, right)));
    });
    return product;
}

} // namespace

std::optional<Value> lower_reduction(Context& context, const Node& call, std::string_view name) {
    static const std::map<std::string_view, Reduction> plain = {
        {"sum", {"total", Op::Add}},      {"product", {"factors", Op::Mul}},
        {"maxval", {"largest", Op::Max}}, {"minval", {"smallest", Op::Min}},
        {"any", {"any_true", Op::Or}},    {"all", {"all_true", Op::And}}};
    if (plain.contains(name)) {
        const bool logical = name == "any" || name == "all";
        return reduce(context, call, plain.at(name),
                      lower_operands(context, call, logical ? "mask" : "array"));
    }
    if (name == "count") {
        Operands operands = lower_operands(context, call, "mask");
        operands.mask = operands.array;
        operands.array.at = scalar_value(ir::integer(1)).at;
        return reduce(context, call, {"tally", Op::Add}, operands);
    }
    if (name == "maxloc" || name == "minloc")
        return lower_location(context, call, lower_operands(context, call, "array"),
                              name == "maxloc" ? Op::Greater : Op::Less);
    if (name == "findloc") return lower_findloc(context, call);
    if (name == "dot_product") return lower_dot_product(context, call);
    if (name == "norm2") return lower_norm(context, call);
    if (name == "matmul") return lower_matmul(context, call);
    return std::nullopt;
}

} // namespace ebbtide::frontend::fortran
