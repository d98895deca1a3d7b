// Intrinsic functions that move the elements of an array.
#include "frontend/fortran/lowering.h"

namespace ebbtide::frontend::fortran {
namespace {

/// Another arrangement of the same elements, stored if they are. `place` gives offsets in `source`.
Value view(const Value& source, std::vector<Axis> axes, const std::function<Exprs(const Exprs&)>& place) {
    Value result = as_expression({.type = source.type, .axes = std::move(axes)});
    result.at = [source, place](const Exprs& offsets) { return element(source, place(offsets)); };
    result.var = source.var;
    result.object = source.object;
    return result;
}

/// The offset in array element order.
Expr flat_offset(const std::vector<Axis>& axes, const Exprs& offsets) {
    Expr flat = offsets.back();
    for (std::size_t k = axes.size() - 1; k-- > 0;)
        flat = ir::add(offsets[k], ir::mul(axes[k].extent, tidy(flat)));
    return flat;
}

Value flattened(Context& context, const Value& source) {
    if (source.axes.size() == 1) return source;
    Expr size = ir::integer(1);
    for (const Axis& axis : source.axes) size = ir::mul(size, clamped(axis.extent));
    Value flat = new_array(context, "flat", source.type, {{size}}, source.object);
    loop_nest(context, source.axes, [&](const Exprs& offsets) {
        const Expr item = source.at(offsets);
        assign_element(context, flat.at({flat_offset(source.axes, offsets)}), item);
    });
    return flat;
}

Value lower_reshape(Context& context, const Node& call) {
    const Nodes arguments = arguments_of(call, {"source", "shape", "pad", "order"});
    if (arguments[2] || (arguments[3] && !arguments[3]->constant))
        unsupported(context, call,
                    "'reshape' with PAD, or with an ORDER that is not constant, is not supported",
                    "join the padding to the source with a constructor, and give a constant order");
    const Value flat = flattened(context, lower_value(context, *arguments[0]));
    std::vector<Axis> axes;
    for (const Expr& extent : lower_items(context, *arguments[1])) axes.push_back({extent});
    std::vector<std::size_t> order;
    std::vector<Axis> filled;
    for (std::size_t k = 0; k < axes.size(); ++k) {
        order.push_back(arguments[3] ? arguments[3]->constant->integers[k] - 1 : k);
        filled.push_back(axes[order.back()]);
    }
    return view(flat, axes, [=](const Exprs& offsets) {
        Exprs in_order;
        for (const std::size_t k : order) in_order.push_back(offsets[k]);
        return Exprs{flat_offset(filled, in_order)};
    });
}

bool is_made_of_reals(const DataType& type) {
    return type.category == Category::Real || type.category == Category::Complex;
}

/// Between reals and complex numbers of one kind, where the bits mean the same.
std::optional<Value> lower_transfer(Context& context, const Node& call) {
    const Nodes arguments = arguments_of(call, {"source", "mold", "size"});
    const DataType& from = arguments[0]->type;
    if (!is_made_of_reals(from) || !is_made_of_reals(call.type) || from.kind != call.type.kind ||
        arguments[2])
        return std::nullopt;
    const Value given = lower_value(context, *arguments[0]);
    Value source = given.is_array()
                       ? flattened(context, given)
                       : new_array(context, "flat", given.type, {{ir::integer(1)}}, given.object);
    if (!given.is_array()) copy_elements(context, source, given);
    const Object object = object_type(context, call.type);
    const Expr count = clamped(source.axes[0].extent);
    const auto half = [](const Expr& pair, int part) { return ir::add(ir::mul(ir::integer(2), pair), part); };
    Value result = as_expression(source);
    if (source.object && !object) {
        result = new_array(context, "parts", type_of(context, call), {{ir::mul(ir::integer(2), count)}});
        loop_nest(context, {{count}}, [&](const Exprs& k) {
            const Expr number = source.at(k);
            for (const int part : {0, 1})
                emit(context, ir::assign(result.at({half(k[0], part)}),
                                         field_of(number, source.object->fields[part])));
        });
    } else if (object && !source.object) {
        result = new_array(context, "numbers", ir::Type::Object,
                           {{ir::divide(ir::add(count, 1), ir::integer(2))}}, object);
        loop_nest(context, {{ir::divide(count, ir::integer(2))}}, [&](const Exprs& k) {
            for (const int part : {0, 1}) {
                const Expr value = source.at({half(k[0], part)});
                emit(context, ir::assign(field_of(result.at(k), object->fields[part]), value));
            }
        });
    }
    return call.rank > 0 ? result : element_value(result, {ir::integer(0)});
}

Value lower_spread(Context& context, const Node& call) {
    const Nodes arguments = arguments_of(call, {"source", "dim", "ncopies"});
    const Value source = stored(context, lower_value(context, *arguments[0]));
    const auto dim = static_cast<std::ptrdiff_t>(lower_dim(context, *arguments[1]));
    std::vector<Axis> axes = source.axes;
    axes.insert(axes.begin() + dim, {lower_scalar(context, *arguments[2])});
    return view(source, axes, [dim](Exprs offsets) {
        offsets.erase(offsets.begin() + dim);
        return offsets;
    });
}

/// Runs `action` where `mask` holds, in array element order, with how often it has run before. Gives the
/// total.
Expr for_each_chosen(Context& context, const std::vector<Axis>& axes, const Value& mask,
                     const std::function<void(const Exprs&, const Expr&)>& action) {
    Expr chosen = remember(context, "chosen", ir::integer(0));
    loop_nest(context, axes, [&](const Exprs& offsets) {
        masked(context, mask, offsets, [&] {
            action(offsets, chosen);
            emit(context, ir::accumulate(chosen, ir::integer(1)));
        });
    });
    return chosen;
}

Value lower_pack(Context& context, const Node& call) {
    const Nodes arguments = arguments_of(call, {"array", "mask", "vector"});
    const Value source = lower_value(context, *arguments[0]);
    const Value mask = stored(context, lower_value(context, *arguments[1]));
    Value packed;
    if (arguments[2]) {
        packed = copy_of(context, lower_value(context, *arguments[2]), "packed");
    } else {
        const Expr length = for_each_chosen(context, source.axes, mask, [](const Exprs&, const Expr&) {});
        packed = new_array(context, "packed", source.type, {{length}}, source.object);
    }
    for_each_chosen(context, source.axes, mask, [&](const Exprs& offsets, const Expr& place) {
        const Expr item = source.at(offsets);
        assign_element(context, packed.at({place}), item);
    });
    return packed;
}

Value lower_unpack(Context& context, const Node& call) {
    const Nodes arguments = arguments_of(call, {"vector", "mask", "field"});
    const Value vector = lower_value(context, *arguments[0]);
    const Value mask = lower_value(context, *arguments[1]);
    Value unpacked = new_array(context, "unpacked", vector.type, mask.axes, vector.object);
    copy_elements(context, unpacked, lower_value(context, *arguments[2]));
    for_each_chosen(context, mask.axes, mask, [&](const Exprs& offsets, const Expr& place) {
        const Expr item = vector.at({place});
        emit(context, ir::assign(unpacked.at(offsets), item));
    });
    return unpacked;
}

/// `cshift` or `eoshift`.
struct Shift {
    Context& context;
    Value source;
    std::size_t dim;
    std::optional<Value> boundary; ///< None for a circular shift.

    Expr length() const { return source.axes[dim].extent; }

    Exprs others(Exprs offsets) const {
        offsets.erase(offsets.begin() + static_cast<std::ptrdiff_t>(dim));
        return offsets;
    }

    /// Sets the offsets from `begin` up to `end` along `dim` to the elements that lie `distance` further on.
    void copy(const Value& result, const Expr& begin, const Expr& end, const Expr& distance) const {
        std::vector<Axis> axes = result.axes;
        axes[dim] = {.extent = tidy(ir::sub(end, begin)), .first = tidy(ir::add(axes[dim].first, begin))};
        loop_nest(context, axes, [&](Exprs offsets) {
            offsets[dim] = ir::add(offsets[dim], begin);
            const Expr target = result.at(offsets);
            offsets[dim] = tidy(ir::add(offsets[dim], distance));
            emit(context, ir::assign(target, source.at(offsets)));
        });
    }

    /// In separate loops, whose subscripts are affine.
    void by_scalar(const Value& result, const Expr& amount) const {
        const Expr zero = ir::integer(0);
        if (boundary) {
            loop_nest(context, result.axes, [&](const Exprs& offsets) {
                emit(context, ir::assign(result.at(offsets), element(*boundary, others(offsets))));
            });
            return copy(result, ir::apply(Op::Max, {ir::neg(amount), zero}),
                        ir::sub(length(), ir::apply(Op::Max, {amount, zero})), amount);
        }
        ir::Block turn = block_of(context, [&] {
            Expr ahead = ir::is_constant(amount, 1)    ? amount
                         : ir::is_constant(amount, -1) ? ir::add(length(), -1)
                                                       : ir::apply(Op::Modulo, {amount, length()});
            if (ahead->op == Op::Modulo) ahead = remember(context, "ahead", ahead);
            copy(result, zero, ir::sub(length(), ahead), ahead);
            copy(result, ir::sub(length(), ahead), length(), ir::sub(ahead, length()));
        });
        const Expr has_elements = ir::apply(Op::Greater, {length(), zero});
        if (ir::is_constant(has_elements, 1)) return emit(context, std::move(turn));
        emit(context, ir::if_then(has_elements, std::move(turn)));
    }

    void by_array(const Value& result, const Value& amounts) const {
        loop_nest(context, result.axes, [&](Exprs offsets) {
            const Expr target = result.at(offsets);
            const Expr from = tidy(ir::add(offsets[dim], amounts.at(others(offsets))));
            offsets[dim] = boundary ? from : ir::apply(Op::Modulo, {from, length()});
            ir::Block inside =
                block_of(context, [&] { emit(context, ir::assign(target, source.at(offsets))); });
            if (!boundary) return emit(context, std::move(inside));
            emit(context, ir::assign(target, element(*boundary, others(offsets))));
            const Expr exists = ir::both(ir::apply(Op::GreaterEqual, {from, ir::integer(0)}),
                                         ir::apply(Op::Less, {from, length()}));
            emit(context, ir::if_then(exists, std::move(inside)));
        });
    }
};

Value lower_shift(Context& context, const Node& call, bool circular) {
    const Nodes arguments = circular ? arguments_of(call, {"array", "shift", "dim"})
                                     : arguments_of(call, {"array", "shift", "boundary", "dim"});
    Shift shift{context, lower_value(context, *arguments[0]),
                arguments.back() ? lower_dim(context, *arguments.back()) : 0};
    if (!circular)
        shift.boundary = arguments[2] ? lower_value(context, *arguments[2])
                                      : scalar_value(ir::number(0, shift.source.type));
    const Value amount = lower_value(context, *arguments[1]);
    Value result = result_array(context, call, "shifted", shift.source.axes);
    if (amount.is_array())
        shift.by_array(result, amount);
    else
        shift.by_scalar(result, element(amount));
    result.same_shape = shift.source.same_shape;
    return result;
}

} // namespace

std::optional<Value> lower_rearrangement(Context& context, const Node& call, std::string_view name) {
    if (name == "reshape") return lower_reshape(context, call);
    if (name == "transfer") return lower_transfer(context, call);
    if (name == "spread") return lower_spread(context, call);
    if (name == "pack") return lower_pack(context, call);
    if (name == "unpack") return lower_unpack(context, call);
    if (name == "cshift" || name == "eoshift") return lower_shift(context, call, name == "cshift");
    if (name != "transpose") return std::nullopt;
    const Value matrix = lower_value(context, *arguments_of(call)[0]);
    return view(matrix, {matrix.axes[1], matrix.axes[0]},
                [](const Exprs& offsets) { return Exprs{offsets[1], offsets[0]}; });
}

} // namespace ebbtide::frontend::fortran
