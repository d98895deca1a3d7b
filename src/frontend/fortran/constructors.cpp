// Array constructors, with implied DO loops.
#include "frontend/fortran/passive.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

/// Consecutive elements of a constructor.
struct Piece {
    Expr length;
    std::function<void(const Value& vector, const Expr& offset)> store;
};

struct ImpliedDo {
    const Symbol* index;
    Expr first, step, count;
    Nodes items;

    /// Runs `action` with the index as it is in the iteration at `offset`.
    void in_iteration(Context& context, const Expr& offset, const Action& action) const {
        const Scoped aliases(context.aliases);
        const Expr value = tidy(ir::add(ir::mul(step, offset), first));
        context.aliases[index] = scalar_value(ir::convert(value, ir_type(index->type).value_or(value->type)));
        action();
    }
};

ImpliedDo lower_control(Context& context, const Node& loop) {
    const Node& control = loop.children.back();
    const Nodes bounds = children(control, "Expr");
    const Expr first = lower_scalar(context, *bounds[0]);
    const Expr last = lower_scalar(context, *bounds[1]);
    const Expr step = bounds.size() > 2 ? lower_scalar(context, *bounds[2]) : ir::integer(1);
    return {child(control, "Name")->symbol, first, step, trip_count(first, last, step),
            children(loop, "AcValue")};
}

Piece join(Context& context, const Nodes& items, const DataType& type);

Piece piece_of(Context& context, const Value& value) {
    Exprs strides = {ir::integer(1)};
    for (const Axis& axis : value.axes) strides.push_back(ir::mul(strides.back(), clamped(axis.extent)));
    const auto store = [&context, value, strides](const Value& vector, const Expr& start) {
        loop_nest(context, value.axes, [&](const Exprs& offsets) {
            Expr place = start;
            for (std::size_t k = 0; k < offsets.size(); ++k)
                place = ir::add(place, ir::mul(strides[k], offsets[k]));
            const Expr item = value.at(offsets);
            assign_element(context, vector.at({place}), item);
        });
    };
    return {strides.back(), store};
}

Piece piece_of(Context& context, const ImpliedDo& loop, const DataType& type) {
    // A trial iteration, whose statements are dropped, gives the length of each.
    const Expr probe = ir::load(ir::temporary("i", ir::Type::I32));
    Expr each;
    block_of(context, [&] {
        loop.in_iteration(context, probe, [&] { each = tidy(join(context, loop.items, type).length); });
    });
    if (ir::any_node(each, [&](const Expr& node) {
            return node->var && node->var->id >= probe->var->id && node->var->generated;
        }))
        unsupported(context, "the iterations of this implied DO give different numbers of elements",
                    "fill the array in a DO loop");
    const auto store = [&context, loop, each, type](const Value& vector, const Expr& start) {
        loop_nest(context, {{loop.count}}, [&](const Exprs& offsets) {
            loop.in_iteration(context, offsets[0], [&] {
                join(context, loop.items, type).store(vector, ir::add(start, ir::mul(each, offsets[0])));
            });
        });
    };
    return {ir::mul(each, clamped(loop.count)), store};
}

Piece join(Context& context, const Nodes& items, const DataType& type) {
    std::vector<std::pair<Piece, Expr>> placed;
    Expr length = ir::integer(0);
    for (const Node* item : items) {
        placed.emplace_back(is(*item, "AcImpliedDo")
                                ? piece_of(context, lower_control(context, *item), type)
                                : piece_of(context, converted(context, lower_value(context, *item), type)),
                            length);
        length = tidy(ir::add(length, placed.back().first.length));
    }
    return {length, [placed](const Value& vector, const Expr& start) {
                for (const auto& [piece, offset] : placed) piece.store(vector, ir::add(start, offset));
            }};
}

/// `[(e, i = ...)]` needs no storage.
Value as_rule(Context& context, const ImpliedDo& loop, ir::Type type) {
    const auto at = [&context, loop, type, aliases = context.aliases](const Exprs& offsets) {
        const Scoped as_written(context.aliases, aliases);
        Expr item;
        loop.in_iteration(context, offsets[0], [&] { item = lower_scalar(context, *loop.items[0]); });
        return ir::convert(item, type);
    };
    return {.type = type, .axes = {{loop.count}}, .at = at};
}

} // namespace

Value lower_constructor(Context& context, const Node& constructor) {
    const ir::Type type = type_of(context, constructor);
    const Nodes items = children(constructor.children.front(), "AcValue");
    if (type != ir::Type::Object && items.size() == 1 && is(*items[0], "AcImpliedDo")) {
        const Nodes inner = children(*items[0], "AcValue");
        if (inner.size() == 1 && is(*inner[0], "Expr") && inner[0]->rank == 0)
            return as_rule(context, lower_control(context, *items[0]), type);
    }
    const Piece all = join(context, items, constructor.type);
    Value vector = result_array(context, constructor, "items", {{all.length}});
    all.store(vector, ir::integer(0));
    return vector;
}

} // namespace ebbtide::frontend::fortran
