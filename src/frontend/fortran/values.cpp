// Arrays as rules for their elements, the loops over them, and their temporary storage.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

Expr run_time_extent(const Var& var, int dimension) {
    return trip_count(reported_lower_bound(var, dimension), ir::upper_bound(var, dimension), ir::integer(1));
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

Expr reported_lower_bound(const Var& var, int dimension) {
    if (ir::is_constant(var->shape[dimension].lower, 1)) return ir::integer(1);
    return std::make_shared<const ir::Node>(ir::Node{.op = Op::LowerBound, .var = var, .integer = dimension});
}

Value scalar_value(const Expr& expr) {
    return {.type = expr->type, .at = [expr](const Exprs&) { return expr; }};
}

Value whole(const Var& var) { return whole(var, {var->shape.rbegin(), var->shape.rend()}); }

Value whole(const Var& var, const std::vector<ir::Dimension>& bounds) {
    Value value{.type = var->type, .var = var, .regular = true, .whole = true};
    for (const ir::Dimension& declared : bounds) {
        const int dimension = static_cast<int>(bounds.size() - value.axes.size()) - 1;
        const Expr lower = declared.lower ? declared.lower : ir::lower_bound(var, dimension);
        Axis& axis = value.axes.emplace_back(Axis{nullptr, lower, lower});
        if (declared.upper)
            axis.extent = trip_count(lower, declared.upper, ir::integer(1));
        else if (var->assumed_shape || ir::is_handle(var))
            axis.extent = run_time_extent(var, dimension);
    }
    if (value.is_array()) value.same_shape = {var};
    value.at = [var, axes = value.axes](const Exprs& offsets) {
        Exprs subscripts;
        for (std::size_t k = axes.size(); k-- > 0;)
            subscripts.push_back(tidy(ir::add(offsets[k], axes[k].lower)));
        return ir::load(var, std::move(subscripts));
    };
    return value;
}

Value as_expression(Value value) {
    for (Axis& axis : value.axes) axis.lower = ir::integer(1);
    value.var = nullptr;
    value.regular = value.whole = false;
    return value;
}

Expr element(const Value& value, const Exprs& offsets) {
    return value.at(value.is_array() ? offsets : Exprs());
}

Expr address_of(const Value& regular) {
    if (regular.whole) return ir::address(regular.var);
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
    const Scoped depth(context.nest_depth, context.nest_depth + static_cast<int>(axes.size()));
    Exprs offsets(axes.size());
    loops_from(context, axes, axes.size(), offsets, [&] { body(offsets); });
}

void masked(Context& context, const std::optional<Value>& mask, const Exprs& offsets, const Action& body) {
    if (!mask) return body();
    const Expr condition = element(*mask, offsets);
    emit(context, ir::if_then(condition, block_of(context, body)));
}

Value new_array(Context& context, const std::string& name, ir::Type type, const std::vector<Axis>& axes) {
    const Var var = ir::temporary(name, type);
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
        context.to_free.push_back(var);
    }
    context.inner_arrays.push_back(var);
    Value array = whole(var);
    for (Axis& axis : array.axes) axis.lower = ir::integer(1);
    return array;
}

Value result_array(Context& context, const Node& node, const std::string& name,
                   const std::vector<Axis>& axes) {
    const ir::Type type = type_of(context, node);
    if (context.destination_of != &node || context.destination->type != type)
        return new_array(context, name, type, axes);
    return *context.destination;
}

void copy_elements(Context& context, const Value& target, const Value& source,
                   const std::optional<Value>& mask) {
    std::vector<Axis> axes = target.axes;
    for (std::size_t k = 0; k < source.axes.size(); ++k)
        if (obscurity(axes[k]) == 2 && obscurity(source.axes[k]) == 0) axes[k].extent = source.axes[k].extent;
    loop_nest(context, axes, [&](const Exprs& offsets) {
        masked(context, mask, offsets, [&] {
            const Expr value = element(source, offsets);
            assign_element(context, element(target, offsets), value);
        });
    });
}

Value copy_of(Context& context, const Value& value, const std::string& name) {
    if (!value.is_array()) return whole(remember(context, name, element(value))->var);
    Value copy = new_array(context, name, value.type, value.axes);
    copy_elements(context, copy, value);
    return copy;
}

Value stored(Context& context, const Value& value) { return value.var ? value : copy_of(context, value); }

} // namespace ebbtide::frontend::fortran
