// Assignment to scalars and arrays.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

/// `e`, if `value` is `target + e`; otherwise null. With `regroup`, `(target + a) - b` counts too.
Expr increment_of(const Expr& target, const Expr& value, bool regroup) {
    if (value->op != Op::Add && value->op != Op::Sub) return nullptr;
    const Expr& left = value->operands[0];
    const Expr& right = value->operands[1];
    if (ir::same(left, target)) return value->op == Op::Add ? right : ir::neg(right);
    if (value->op == Op::Add && ir::same(right, target)) return left;
    const Expr earlier = regroup ? increment_of(target, left, regroup) : nullptr;
    return earlier ? ir::apply(value->op, {earlier, right}) : nullptr;
}

/// Reads single elements of `target` before `nest` starts, as in `x = x/x(1)`.
void hoist_fixed_elements(Context& context, ir::Block& nest, const Var& target) {
    ir::VarSet varying;
    ir::for_each_stmt(nest, [&](const ir::Stmt& stmt) {
        if (stmt.index) varying.insert(stmt.index);
        if (stmt.target && stmt.target->var != target) varying.insert(stmt.target->var);
        varying.insert(stmt.written.begin(), stmt.written.end());
    });
    std::map<Expr, Expr, ir::ByStructure> copies;
    ir::rewrite(nest, [&](const Expr& node) {
        const bool fixed = node->op == Op::Load && may_share(context, node->var, target) &&
                           !ir::any_node(node, [&](const Expr& inner) {
                               return inner->var && varying.contains(inner->var);
                           });
        if (!fixed) return node;
        if (!copies.contains(node)) copies[node] = remember(context, node->var->name + "_old", node);
        return copies[node];
    });
}

/// Whether evaluating `expr` cannot involve the variable that `target` designates.
bool is_apart(const Context& context, const Node& target, const Node& expr) {
    const Symbol* base = base_symbol(target);
    if (base->has("AssocEntity") || base->has("POINTER") || base->has("TARGET")) return false;
    Usage usage = usage_of(context.global.catalogue, expr);
    if (!target.symbol && usage_of(context.global.catalogue, target).mentions[base] > 1) return false;
    return std::ranges::none_of(usage.mentions, [&](const auto& entry) {
        return entry.first == base || entry.first->has("AssocEntity");
    });
}

void assign_allocatable(Context& context, const Var& handle, const Node& target, const Node& expr) {
    Value source = lower_value(context, expr);
    if (!source.same_shape.contains(handle) && (source.is_array() || !ir::is_array(handle))) {
        const bool is_temporary = source.whole && source.var->generated;
        if (source.is_array() && !is_temporary && !is_apart(context, target, expr)) {
            // The old storage must outlive the evaluation.
            const std::vector<Axis> axes = source.axes;
            source = copy_of(context, source);
            for (std::size_t k = 0; k < axes.size(); ++k)
                source.axes[k].lower = is_invariant(context, axes[k].lower)
                                           ? axes[k].lower
                                           : remember(context, "lowest", axes[k].lower);
        }
        reallocate(context, handle, source);
    }
    assign_value(context, whole(handle), source);
}

} // namespace

void assign_element(Context& context, const Expr& target, const Expr& value) {
    // A sum that the user has declared parallel may be regrouped.
    const Expr increment = increment_of(target, value, context.in_parallel && target->operands.empty());
    if (increment && !may_use(context, increment, target->var))
        return emit(context, ir::accumulate(target, increment));
    emit(context, ir::assign(target, value));
}

void assign_value(Context& context, const Value& target, const Value& source,
                  const std::optional<Value>& mask) {
    if (!target.is_array()) return copy_elements(context, target, source);
    ir::Block hoisted;
    ir::Block nest;
    const auto build = [&](const Value& values, const std::optional<Value>& where) {
        nest = block_of(context, [&] { copy_elements(context, target, values, where); });
        hoisted = block_of(context, [&] { hoist_fixed_elements(context, nest, target.var); });
    };
    build(source, mask);
    if (may_overlap(context, nest, target.var)) {
        std::optional<Value> held_mask;
        if (mask) held_mask = copy_of(context, *mask, "mask");
        const Value held = new_array(context, target.var->name + "_new", target.type, target.axes);
        copy_elements(context, held, source, held_mask);
        build(held, held_mask);
    }
    emit(context, std::move(hoisted));
    emit(context, std::move(nest));
}

void lower_assignment(Context& context, const Node& assignment) {
    if (is_call(assignment)) {
        lower_call(context, assignment);
        return;
    }
    const Node& left = assignment.children[0];
    const Node& right = assignment.children[1];
    const Value target = lower_designator(context, left);
    if (!target.var) unsupported(context, left, "this is not a variable", "assign to a variable");
    if (left.symbol && left.symbol->has("ALLOCATABLE"))
        return assign_allocatable(context, target.var, left, right);

    const bool in_place = target.is_array() && target.regular && is_apart(context, left, right);
    const Scoped destination(context.destination, &target);
    const Scoped destination_of(context.destination_of, in_place ? &right : nullptr);
    const Value source = lower_value(context, right);
    if (!in_place || source.var != target.var) assign_value(context, target, source);
    // After `m = size(x)`, an array that is allocated with `m` has bounds that never change.
    if (context.set_once.contains(left.symbol) && target.var->scope == ir::Scope::Local &&
        !context.local_handles.empty() && is_invariant(context, element(source)))
        context.aliases[left.symbol] = scalar_value(ir::convert(element(source), target.type));
}

} // namespace ebbtide::frontend::fortran
