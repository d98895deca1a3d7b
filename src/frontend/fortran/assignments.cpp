// Assignment to scalars and arrays.
#include "frontend/fortran/passive.h"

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
    // The parts of a record are assigned one by one, and some may have no storage yet.
    if (target->object) return;
    ir::VarSet varying;
    ir::for_each_stmt(nest, [&](const ir::Stmt& stmt) {
        if (stmt.index) varying.insert(stmt.index);
        if (stmt.target && stmt.target->var != target) varying.insert(stmt.target->var);
        if (stmt.kind == ir::Kind::Call)
            for (const Expr& argument : stmt.arguments)
                if (argument->var && argument->var->generated) varying.insert(argument->var);
        varying.insert(stmt.written.begin(), stmt.written.end());
    });
    std::map<Expr, Expr, ir::ByStructure> copies;
    ir::rewrite(nest, [&](const Expr& node) {
        const bool fixed =
            node->op == Op::Load && node->type != ir::Type::Object && may_share(context, node->var, target) &&
            !ir::any_node(node, [&](const Expr& inner) {
                return inner->var &&
                       (varying.contains(inner->var) || varying.contains(ir::root_of(inner->var)));
            });
        if (!fixed) return node;
        if (!copies.contains(node)) copies[node] = remember(context, node->var->name + "_old", node);
        return copies[node];
    });
}

/// Whether evaluating `expr` cannot involve the variable that `target` designates.
bool is_apart(const Context& context, const Node& target, const Node& expr) {
    const std::vector<const Symbol*> path = path_of(target);
    const auto is_shared = [](const Symbol* part) {
        return part->has("AssocEntity") || part->has("POINTER") || part->has("TARGET");
    };
    if (path.empty() || std::ranges::any_of(path, is_shared)) return false;
    const Symbol* base = path.front();
    Usage usage = usage_of(context.global.catalogue, expr);
    if (!target.symbol && usage_of(context.global.catalogue, target).mentions[base] > 1) return false;
    if (std::ranges::any_of(usage.mentions,
                            [](const auto& entry) { return entry.first->has("AssocEntity"); }))
        return false;
    if (!usage.mentions.contains(base)) return true;
    // Other components of the same record do no harm.
    bool apart = path.size() > 1 && !path.back()->type.derived && usage.callees.empty();
    walk(expr, [&](const Node& node) {
        apart = apart && node.symbol != path.back() && !node.type.derived;
        return apart;
    });
    return apart;
}

void assign_polymorphic(Context& context, const Value& handle, const Value& source, const DataType& type,
                        bool apart) {
    // A function's result is not needed again.
    const bool is_result = type.is_polymorphic && source.is_handle &&
                           source.is_array() == handle.is_array() && source.var->generated &&
                           !source.var->owner && source.var->storage == ir::Storage::Allocatable;
    const Value copy = is_result ? source
                       : apart   ? handle
                                 : new_handle(context, "replacement", handle, ir::Storage::Allocatable);
    if (!is_result) {
        if (handle.is_array() != source.is_array() || (type.is_polymorphic && !source.regular))
            unsupported(context, "this assignment to a polymorphic variable is not supported",
                        "use ALLOCATE with SOURCE");
        if (apart) emit(context, release(handle));
        allocate_like(context, copy, dimensions_of(source.axes), source, type);
        copy_dynamic(context, copy, source, type);
        if (apart) return;
    }
    emit(context, release(handle));
    emit(context, binding(handle, handle_address(copy)));
}

/// Intrinsic assignment of a record calls the bound assignment of a component that has one.
void check_component_assignments(Context& context, const DataType& type) {
    const Symbols& defined = context.global.catalogue.assigned_by_call;
    if (!type.derived || defined.empty()) return;
    for (const Symbol* part : components_of(*type.derived))
        if (part->type.derived && !part->has("POINTER") &&
            any_part(*part->type.derived, [&](const Symbol& inner) { return defined.contains(&inner); }))
            unsupported(
                context,
                "'" + part->name +
                    "' has a defined assignment, which is not supported in the assignment of a whole record",
                "assign the components one by one");
}

} // namespace

void assign_element(Context& context, const Expr& target, const Expr& value) {
    if (target->op == Op::Text || has_form(target->var->object, ir::ObjectType::Form::Character) ||
        (target->type == ir::Type::Object && value->type == ir::Type::Bool))
        return assign_string(context, target, value);
    if ((target->type == ir::Type::Object) != (value->type == ir::Type::Object))
        unsupported(context, "this conversion of types is not supported here", "write it out");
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
        const Value held =
            new_array(context, target.var->name + "_new", target.type, target.axes, target.object);
        copy_elements(context, held, source, held_mask);
        build(held, held_mask);
    }
    emit(context, std::move(hoisted));
    emit(context, std::move(nest));
}

void assign_allocatable(Context& context, const Value& handle, Value source, const DataType& source_type,
                        bool apart) {
    if (handle.object && handle.object->is_polymorphic)
        return assign_polymorphic(context, handle, source, source_type, apart);
    if (has_form(handle.object, ir::ObjectType::Form::Character)) {
        if (!handle.is_array()) return assign_string(context, element(handle), element(source));
        if (handle.object->spelling.text.find(':') != std::string::npos)
            unsupported(context, "an array of strings whose length is deferred is not supported here",
                        "give it a constant length");
    }
    if (!source.same_shape.contains(handle_address(handle)) && (source.is_array() || !handle.is_array())) {
        const bool is_temporary = source.whole && source.var->generated && !source.var->owner &&
                                  source.var->storage != ir::Storage::Pointer;
        if (source.is_array() && !is_temporary && !apart) {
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
    assign_value(context, whole_at(handle.var, handle.prefix), source);
}

void lower_assignment(Context& context, const Node& assignment) {
    if (is_call(assignment)) {
        lower_call(context, assignment);
        return;
    }
    if (lower_complex_assignment(context, assignment)) return;
    const Node& left = assignment.children[0];
    const Node& right = assignment.children[1];
    const Value target = lower_designator(context, left);
    if (!target.var) unsupported(context, left, "this is not a variable", "assign to a variable");
    check_component_assignments(context, left.type);
    check_finals(context, left.type);
    if (const Symbol* last = last_symbol(left); target.is_handle && last && last->has("ALLOCATABLE"))
        return assign_allocatable(context, target, lower_value(context, right), right.type,
                                  is_apart(context, left, right));

    const bool in_place = target.is_array() && target.regular && !target.scattered && !target.object &&
                          is_apart(context, left, right);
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
