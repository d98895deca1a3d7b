// Arrays as rules for their elements, the loops over them, and their temporary storage.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

Expr run_time_extent(const Var& var, int dimension, const Exprs& prefix) {
    return trip_count(reported_lower_bound(var, dimension, prefix), ir::upper_bound(var, dimension, prefix),
                      ir::integer(1));
}

Value whole_part(const Var& var, const Exprs& prefix, const Bounds& bounds) {
    Value value{.type = var->type,
                .var = var,
                .regular = true,
                .whole = true,
                .object = var->object,
                .prefix = prefix};
    value.is_handle = prefix.size() < var->shape.size() && ir::handle_at(ir::address(var, prefix));
    if (var->unit_dimensions.contains(static_cast<int>(prefix.size()))) {
        Exprs subscripts = prefix;
        subscripts.push_back(ir::integer(0));
        value.at = scalar_value(ir::load(var, std::move(subscripts))).at;
        return value;
    }
    for (const ir::Dimension& declared : bounds) {
        const int dimension = static_cast<int>(var->shape.size() - value.axes.size()) - 1;
        const Expr lower = declared.lower ? declared.lower : ir::lower_bound(var, dimension, prefix);
        Axis& axis = value.axes.emplace_back(Axis{nullptr, lower, lower});
        if (declared.upper)
            axis.extent = trip_count(lower, declared.upper, ir::integer(1));
        else if (var->assumed_shape || value.is_handle)
            axis.extent = run_time_extent(var, dimension, prefix);
    }
    if (value.is_array()) value.same_shape = {ir::address(var, prefix)};
    value.at = [var, prefix, axes = value.axes](const Exprs& offsets) {
        Exprs subscripts = prefix;
        for (std::size_t k = axes.size(); k-- > 0;)
            subscripts.push_back(tidy(ir::add(offsets[k], axes[k].lower)));
        return ir::load(var, std::move(subscripts));
    };
    return value;
}

/// The type of a temporary that can hold an `object`.
Object storable(Context& context, const Object& object, bool is_array) {
    if (object && object->is_polymorphic)
        unsupported(context, "this needs a copy of a polymorphic value, which is not supported",
                    "assign it to an allocatable variable first");
    if (!has_form(object, ir::ObjectType::Form::Character)) return object;
    if (object->spelling.text.find_first_of("*:") == std::string::npos) return object;
    if (is_array)
        unsupported(context, "this needs an array of strings whose length is not constant",
                    "write it as a loop");
    return object_type(context, {Category::Character, 1});
}

/// Lower is better: constants, then declared bounds, then those known at run time only.
int obscurity(const Axis& axis) {
    if (ir::integer_value(axis.extent)) return 0;
    return ir::any_node(axis.extent, [](const Expr& node) { return node->op == Op::UpperBound; }) ? 2 : 1;
}

bool is_small(const std::vector<Axis>& axes) {
    constexpr std::int64_t most_on_stack = 1024;
    std::int64_t count = 1;
    for (const Axis& axis : axes) {
        const auto extent = ir::integer_value(axis.extent);
        if (!extent || *extent < 1 || *extent > most_on_stack / count) return false;
        count *= *extent;
    }
    return true;
}

void loops_from(Context& context, const std::vector<Axis>& axes, std::size_t count, Exprs& offsets,
                const Action& body) {
    if (count == 0) return body();
    const Axis& axis = axes[count - 1];
    static constexpr std::string_view letters = "ijklm";
    const std::size_t place = context.nest_depth - axes.size() + count - 1;
    const Var index = ir::temporary({letters[place % letters.size()]}, axis.last()->type);
    offsets[count - 1] = tidy(ir::sub(ir::load(index), axis.first));
    ir::Block inner = block_of(context, [&] { loops_from(context, axes, count - 1, offsets, body); });
    emit(context, ir::for_loop(index, axis.first, axis.last(), nullptr, std::move(inner)));
}

} // namespace

Expr reported_lower_bound(const Var& var, int dimension, const Exprs& prefix) {
    if (ir::is_constant(var->shape[dimension].lower, 1)) return ir::integer(1);
    return std::make_shared<const ir::Node>(
        ir::Node{.op = Op::LowerBound, .operands = prefix, .var = var, .integer = dimension});
}

Value scalar_value(const Expr& expr) {
    return {.type = expr->type,
            .at = [expr](const Exprs&) { return expr; },
            .object = expr->op == Op::Load ? expr->var->object : nullptr};
}

Value whole(const Var& var) { return whole_at(var, {}); }

Value whole(const Var& var, const std::vector<ir::Dimension>& bounds) { return whole_part(var, {}, bounds); }

Value whole_at(const Var& var, const Exprs& prefix) {
    return whole_part(var, prefix, {var->shape.rbegin(), var->shape.rend() - std::ssize(prefix)});
}

Value as_expression(Value value) {
    for (Axis& axis : value.axes) axis.lower = ir::integer(1);
    value.var = nullptr;
    value.regular = value.whole = value.is_handle = value.scattered = false;
    return value;
}

Expr element(const Value& value, const Exprs& offsets) {
    return value.at(value.is_array() ? offsets : Exprs());
}

Value element_value(const Value& value, const Exprs& offsets) {
    if (!value.is_array()) return value;
    const Expr item = value.at(offsets);
    Value one = scalar_value(item);
    one.object = value.object;
    // A record that a rule gives is in a temporary.
    one.var = value.var || item->op != Op::Load || !value.object ? value.var : item->var;
    one.regular = one.var && item->op == Op::Load;
    return one;
}

Expr handle_address(const Value& handle) { return ir::address(handle.var, handle.prefix); }

Expr address_of(const Value& regular) {
    if (regular.whole && regular.is_array()) return ir::address(regular.var, regular.prefix);
    // Each axis moves one subscript; a variable in place of its offset shows which, and how.
    Exprs probes;
    while (probes.size() < regular.axes.size()) probes.push_back(ir::load(ir::temporary("i", ir::Type::I32)));
    Exprs subscripts = regular.at(probes)->operands;
    for (Expr& subscript : subscripts)
        for (std::size_t k = 0; k < probes.size(); ++k) {
            if (!mentions(subscript, probes[k]->var)) continue;
            const auto at = [&](const Expr& offset) {
                return tidy(ir::substitute(subscript, {{probes[k]->var, offset}}));
            };
            const Expr first = at(ir::integer(0));
            const Expr last = at(ir::add(regular.axes[k].extent, -1));
            subscript =
                ir::range(first, ir::convert(last, first->type), tidy(ir::sub(at(ir::integer(1)), first)));
        }
    return ir::address(regular.var, std::move(subscripts));
}

std::vector<ir::Dimension> dimensions_of(const std::vector<Axis>& axes) {
    std::vector<ir::Dimension> dimensions;
    for (std::size_t k = axes.size(); k-- > 0;) dimensions.push_back({axes[k].lower, axes[k].upper()});
    return dimensions;
}

Value elementwise(const std::vector<Value>& operands, ir::Type type,
                  const std::function<Expr(const Exprs&)>& operation) {
    Value result{.type = type};
    for (const Value& operand : operands) {
        if (!result.is_array()) result.axes = operand.axes;
        for (std::size_t k = 0; k < operand.axes.size(); ++k)
            if (obscurity(operand.axes[k]) < obscurity(result.axes[k])) result.axes[k] = operand.axes[k];
        result.same_shape.insert(operand.same_shape.begin(), operand.same_shape.end());
    }
    // Shared, so that copying a long expression is not quadratic.
    result.at = [operands = std::make_shared<const std::vector<Value>>(operands), type,
                 operation](const Exprs& offsets) {
        Exprs elements;
        for (const Value& operand : *operands) elements.push_back(element(operand, offsets));
        return ir::convert(operation(elements), type);
    };
    return result.is_array() ? as_expression(std::move(result)) : scalar_value(result.at({}));
}

Value list_of(const Exprs& items) {
    const auto at = [items](const Exprs& offsets) {
        Expr chosen = items.back();
        for (std::size_t k = items.size() - 1; k-- > 0;) {
            const Expr here = ir::integer(static_cast<std::int64_t>(k));
            chosen = ir::select(ir::apply(Op::Equal, {offsets[0], here}), items[k], chosen);
        }
        return chosen;
    };
    return {.type = items.front()->type, .axes = {{ir::integer(std::ssize(items))}}, .at = at};
}

void loop_nest(Context& context, const std::vector<Axis>& axes,
               const std::function<void(const Exprs&)>& body) {
    if (!axes.empty() && !axes.back().extent)
        unsupported(context, "the extent of an assumed-size array is not known", "declare its last bound");
    const Scoped depth(context.nest_depth, context.nest_depth + static_cast<int>(axes.size()));
    Exprs offsets(axes.size());
    loops_from(context, axes, axes.size(), offsets, [&] { body(offsets); });
}

void masked(Context& context, const std::optional<Value>& mask, const Exprs& offsets, const Action& body) {
    if (!mask) return body();
    const Expr condition = element(*mask, offsets);
    emit(context, ir::if_then(condition, block_of(context, body)));
}

Value new_variable(Context& context, const std::string& name, ir::Type type, const Object& object) {
    const Var var = ir::temporary(name, type);
    var->object = storable(
        context, object || type != ir::Type::Object ? object : object_type(context, {Category::Character, 1}),
        false);
    Value value = whole(var);
    if (object) context.inner_arrays.push_back(var);
    begin_life(context, value);
    if (needs_release(var)) context.to_free.push_back(var);
    return value;
}

Value new_handle(Context& context, const std::string& name, const Value& model, ir::Storage storage) {
    const Var var = ir::temporary(name, model.type);
    var->object = model.object;
    var->storage = storage;
    var->shape.resize(model.axes.size());
    if (!model.is_array()) {
        var->shape = {{ir::integer(0), ir::integer(0)}};
        var->unit_dimensions = {0};
    }
    if (storage == ir::Storage::Allocatable) context.to_free.push_back(var);
    context.inner_arrays.push_back(var);
    return whole(var);
}

Value new_array(Context& context, const std::string& name, ir::Type type, const std::vector<Axis>& axes,
                const Object& object) {
    if (type == ir::Type::Object && !object)
        unsupported(context, "this needs a temporary array of a type for which that is not supported",
                    "write it as a loop");
    if (!axes.empty() && !axes.back().extent)
        unsupported(context, "this needs a copy of an assumed-size array, whose extent is not known",
                    "declare its last bound");
    const Var var = ir::temporary(name, type);
    var->object = storable(context, object, true);
    std::vector<Axis> own = axes;
    for (Axis& axis : own) {
        const bool invariant = is_invariant(context, axis.first) && is_invariant(context, axis.extent);
        axis.lower = invariant ? axis.first : ir::integer(1);
    }
    const std::vector<ir::Dimension> bounds = dimensions_of(own);
    var->shape = bounds;
    for (ir::Dimension& dimension : var->shape)
        if (!is_invariant(context, dimension.upper)) dimension.upper = nullptr;
    if (!is_small(axes)) {
        var->storage = ir::Storage::Allocatable;
        emit(context, allocation(var, bounds));
    }
    if (needs_release(var)) context.to_free.push_back(var);
    context.inner_arrays.push_back(var);
    Value array = whole(var);
    begin_life(context, array);
    for (Axis& axis : array.axes) axis.lower = ir::integer(1);
    return array;
}

Value result_array(Context& context, const Node& node, const std::string& name,
                   const std::vector<Axis>& axes) {
    const ir::Type type = type_of(context, node);
    if (context.destination_of != &node || context.destination->type != type || type == ir::Type::Object)
        return new_array(context, name, type, axes, object_type(context, node.type));
    return *context.destination;
}

void copy_elements(Context& context, const Value& target, const Value& source,
                   const std::optional<Value>& mask) {
    std::vector<Axis> axes = target.axes;
    for (std::size_t k = 0; k < source.axes.size(); ++k)
        if (obscurity(axes[k]) == 2 && obscurity(source.axes[k]) == 0) axes[k].extent = source.axes[k].extent;
    loop_nest(context, axes, [&](const Exprs& offsets) {
        masked(context, mask, offsets, [&] {
            if (is_parent_part(target) || is_parent_part(source) ||
                (target.object && target.object->is_polymorphic))
                return assign_fields(context, element_value(target, offsets), element_value(source, offsets));
            const Expr value = element(source, offsets);
            assign_element(context, element(target, offsets), value);
        });
    });
}

Value copy_of(Context& context, const Value& value, const std::string& name) {
    if (!value.is_array() && value.type != ir::Type::Object)
        return whole(remember(context, name, element(value))->var);
    Value copy = value.is_array() ? new_array(context, name, value.type, value.axes, value.object)
                                  : new_variable(context, name, value.type, value.object);
    copy_elements(context, copy, value);
    return copy;
}

Value stored(Context& context, const Value& value) { return value.var ? value : copy_of(context, value); }

} // namespace ebbtide::frontend::fortran
