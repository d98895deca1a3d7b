// DO loops of every kind.
#include "frontend/fortran/lowering.h"

#include <algorithm>
#include <utility>

namespace ebbtide::frontend::fortran {
namespace {

/// The For of `index = first, last[, step]`, with no body yet. Fortran reads the three only once.
ir::Stmt loop_header(Context& context, const Node& control, Usage usage) {
    const Node& name = control.children[0];
    const Var index = lower_designator(context, name).var;
    if (!index || !ir::is_integer(index->type) || ir::is_array(index) || ir::is_handle(index))
        unsupported(context, name, "the index of this loop is not a plain integer",
                    "count with an integer variable");
    usage.written.insert(name.symbol);
    const auto bound = [&](std::size_t k, const char* role) {
        return held_through(context, usage, index->name + role, lower_closed(context, control.children[k]));
    };
    const Expr first = bound(1, "_first");
    const Expr last = bound(2, "_last");
    const Expr step = control.children.size() > 3 ? bound(3, "_step") : ir::integer(1);
    return ir::for_loop(index, first, ir::is_constant(step, 1) ? unclamped(first, last) : last, step, {},
                        context.position);
}

ir::Block lower_body(Context& context, const Node& loop) {
    const Scoped depth(context.loop_depth, context.loop_depth + 1);
    return lower_block(context, loop.children[1], &loop.children[2]);
}

void lower_counted(Context& context, const Node& loop, const Node& control) {
    ir::Stmt counted = loop_header(context, control, usage_of(context.global.catalogue, loop.children[1]));
    const Scoped indices(context.active_indices);
    context.active_indices.insert(counted.index);
    counted.label = within_construct(context, loop, [&] { counted.body = lower_body(context, loop); });
    emit(context, std::move(counted));
}

void lower_while(Context& context, const Node& loop, const Node* test) {
    ir::Stmt repeated = ir::while_loop(ir::boolean(true), {});
    forget_released(context, loop);
    repeated.label = within_construct(context, loop, [&] {
        Expr condition = repeated.value;
        if (test) repeated.body = block_of(context, [&] { condition = lower_closed(context, *test); });
        if (repeated.body.empty()) {
            repeated.value = condition;
        } else {
            // The test needs statements, so it moves into the body.
            const int label = context.constructs.back().label = ir::new_label();
            const ir::Stmt leave{.kind = ir::Kind::Exit, .position = context.position, .label = label};
            repeated.body.push_back(ir::if_then(ir::negation(condition), {leave}, {}, context.position));
        }
        ir::append(repeated.body, lower_body(context, loop));
    });
    emit(context, std::move(repeated));
}

void lower_concurrent(Context& context, const Node& loop, const Node& header) {
    const std::size_t depth = children(header, "ConcurrentControl").size();
    lower_parallel_loop(context, loop, depth, [&] {
        int label = 0;
        ir::Stmt nest =
            concurrent_nest(context, header, usage_of(context.global.catalogue, loop.children[1]), [&] {
                label = within_construct(context, loop, [&] { emit(context, lower_body(context, loop)); });
            });
        ir::Stmt* innermost = &nest;
        for (std::size_t level = 1; level < depth; ++level) innermost = &innermost->body.front();
        innermost->label = label;
        emit(context, std::move(nest));
    });
}

/// Whether `first` indexes a slower dimension than `second` in most of the assignments of `body`.
bool is_slower(const ir::Block& body, const Var& first, const Var& second) {
    int votes = 0;
    ir::for_each_stmt(body, [&](const ir::Stmt& stmt) {
        if (!stmt.target || stmt.target->operands.empty()) return;
        const Exprs& subscripts = stmt.target->operands;
        const auto place = [&](const Var& index) {
            return std::ranges::find_if(subscripts,
                                        [&](const Expr& subscript) { return mentions(subscript, index); });
        };
        if (place(first) != subscripts.end() && place(second) != subscripts.end())
            votes += place(first) < place(second) ? 1 : -1;
    });
    return votes > 0;
}

} // namespace

ir::Stmt concurrent_nest(Context& context, const Node& header, const Usage& usage, const Action& body) {
    const Scoped indices(context.active_indices);
    ir::Block loops;
    for (const Node* control : children(header, "ConcurrentControl")) {
        loops.push_back(loop_header(context, *control, usage));
        context.active_indices.insert(loops.back().index);
    }
    ir::Block inner = block_of(context, [&] {
        const Node* mask = child(header, "Expr");
        if (!mask) return body();
        const Expr condition = lower_closed(context, *mask);
        emit(context, ir::if_then(condition, block_of(context, body)));
    });
    // The order is free, so the index of the slowest dimension goes outermost.
    for (std::size_t done = 0; done < loops.size(); ++done)
        for (std::size_t k = 1; k < loops.size(); ++k)
            if (is_slower(inner, loops[k - 1].index, loops[k].index)) std::swap(loops[k - 1], loops[k]);
    for (ir::Stmt& loop : loops) {
        loop.body = std::exchange(inner, {});
        inner.push_back(std::move(loop));
    }
    return std::move(inner.front());
}

void lower_do(Context& context, const Node& loop) {
    const Node* control = child(loop.children[0], "LoopControl");
    if (do_index(loop)) return lower_counted(context, loop, *control);
    if (control && is(*control, "LoopControl::Concurrent"))
        return lower_concurrent(context, loop, control->children[0]);
    lower_while(context, loop, control);
}

} // namespace ebbtide::frontend::fortran
