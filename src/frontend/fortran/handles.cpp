// Allocatables and pointers. A local one whose bounds never change gets them as its declared shape.
#include "frontend/fortran/passive.h"

#include "frontend/fortran/runtime_calls.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

std::vector<Fixed>& fixed_of(Context& context, const Var& handle) {
    return context.global.fixed.try_emplace(context.symbols.at(handle), handle->shape.size()).first->second;
}

void loosen(Context& context, Fixed& fixed, Fixed level) {
    if (level <= fixed) return;
    fixed = level;
    context.lower_again = true;
}

/// Notes one place where `handle` gets storage.
void note_bounds(Context& context, const Var& handle, const Bounds& bounds) {
    if (!context.local_handles.contains(handle)) return;
    const bool is_first = context.touched.insert(handle).second;
    for (std::size_t k = 0; k < bounds.size(); ++k) {
        const Expr& lower = bounds[k].lower;
        const Expr& upper = bounds[k].upper;
        ir::Dimension& known = handle->shape[k];
        Fixed& fixed = fixed_of(context, handle)[k];
        const bool same =
            fixed == Fixed::Bounds && is_invariant(context, lower) && is_invariant(context, upper) &&
            (is_first || (provably_equal(lower, known.lower) && provably_equal(upper, known.upper)));
        // Any other lower bound becomes 1 when the array is empty.
        const bool one = ir::is_constant(lower, 1) && (is_first || ir::is_constant(known.lower, 1));
        loosen(context, fixed, same ? Fixed::Bounds : one ? Fixed::LowerOne : Fixed::Nothing);
        if (is_first && fixed != Fixed::Nothing) known = {lower, fixed == Fixed::Bounds ? upper : nullptr};
    }
}

bool is_certainly_empty(const Context& context, const Var& handle) {
    return context.local_handles.contains(handle) && !context.touched.contains(handle) &&
           context.loop_depth == 0 && !context.has_gotos;
}

void note_allocated(Context& context, const Var& handle) {
    if (!context.local_handles.contains(handle)) return;
    // A GOTO may come here from after any statement that frees it.
    if (!context.has_gotos || !context.procedure.usage.released.contains(context.symbols.at(handle)))
        context.allocated.insert(handle);
}

Value handle_of(Context& context, const Node& name) {
    Value value = lower_designator(context, name);
    if (!value.is_handle)
        unsupported(context, name, "this pointer or allocatable is not supported", "use a plain variable");
    return value;
}

/// The IR does not know the lengths of strings, so statements that settle them stay as they are.
bool settles_length(const Node& statement) {
    bool found = false;
    for (const char* kind : {"AllocateObject", "ActualArg"})
        for (const Node* object : outermost(statement, kind))
            if (const Symbol* symbol = last_symbol(*object)) found = found || symbol->has("DeferredLength");
    return found;
}

/// The type that `allocate(type :: ...)` names, if it is a derived one.
const Symbol* type_named_by(const Node& statement) {
    const Node* spec = child(statement, "DerivedTypeSpec");
    const Symbol* type = spec ? spec->children.front().symbol : nullptr;
    return type && type->has("Generic") ? type->target : type;
}

/// The bounds that an allocatable or a pointer takes from `source`.
Bounds bounds_from(const Value& source) { return dimensions_of(source.axes); }

/// `(lower:upper, ...)`, where a lower bound may be left out.
Bounds lower_shape(Context& context, const Nodes& specs) {
    Bounds bounds;
    for (const Node* spec : specs) {
        const Expr lower =
            spec->children.size() > 1 ? lower_scalar(context, spec->children[0]) : ir::integer(1);
        bounds.insert(bounds.begin(),
                      {lower, unclamped(lower, lower_scalar(context, spec->children.back()))});
    }
    return bounds;
}

Expr lower_status(Context& context, const Node& statement) {
    const Node* status = child(statement, "StatVariable");
    if (!status) return nullptr;
    Expr target = element(lower_designator(context, status->children.front()));
    emit(context, ir::assign(target, ir::integer(0)));
    return target;
}

/// With STAT, allocating twice or freeing twice is reported instead of being an error.
void emit_checked(Context& context, const Expr& status, const Expr& misuse, ir::Block action) {
    if (!status || !misuse) return emit(context, std::move(action));
    emit(context,
         ir::if_then(misuse, {ir::assign(status, ir::integer(1), context.position)}, std::move(action)));
}

void free_before_jumps(ir::Block& block, const ir::Block& frees, std::set<int>& inner_labels) {
    ir::Block result;
    for (ir::Stmt& stmt : block) {
        const bool jumps = stmt.kind == ir::Kind::Exit || stmt.kind == ir::Kind::Cycle;
        if (!jumps) inner_labels.insert(stmt.label);
        if (stmt.kind == ir::Kind::Return || (jumps && !inner_labels.contains(stmt.label)))
            ir::append(result, frees);
        free_before_jumps(stmt.body, frees, inner_labels);
        free_before_jumps(stmt.otherwise, frees, inner_labels);
        result.push_back(std::move(stmt));
    }
    block = std::move(result);
}

} // namespace

ir::Stmt allocation(const Var& handle, std::vector<ir::Dimension> bounds) {
    return {.kind = ir::Kind::Allocate, .target = ir::address(handle), .bounds = std::move(bounds)};
}

ir::Stmt release(const Var& handle) { return {.kind = ir::Kind::Free, .target = ir::address(handle)}; }

ir::Stmt allocation(const Value& handle, Bounds bounds) {
    if (!handle.is_array()) bounds = {{ir::integer(0), ir::integer(0)}};
    return {.kind = ir::Kind::Allocate, .target = handle_address(handle), .bounds = std::move(bounds)};
}

ir::Stmt release(const Value& handle) { return {.kind = ir::Kind::Free, .target = handle_address(handle)}; }

ir::Stmt binding(const Value& handle, Expr storage) {
    return {.kind = ir::Kind::Bind, .target = handle_address(handle), .value = std::move(storage)};
}

Expr is_bound(const Value& handle) { return ir::is_bound(handle.var, handle.prefix); }

bool is_null(const Node& expr) {
    const Symbol* callee = is_call(expr) ? callee_of(expr) : nullptr;
    return callee && is_intrinsic(*callee) && callee->name == "null";
}

Expr target_address(Context& context, const Value& target) {
    if (!target.regular || target.scattered || is_parent_part(target))
        unsupported(
            context,
            "a pointer to one part of many records, or of a string or an extended type, is not supported",
            "point at the whole, and name the part through that");
    return target.is_handle ? handle_address(target) : address_of(target);
}

void allocate_like(Context& context, const Value& handle, const Bounds& bounds, const Value& model,
                   const DataType& type) {
    ir::Stmt allocate = allocation(handle, bounds);
    if (handle.object && handle.object->is_polymorphic && type.derived)
        allocate.value = type.is_polymorphic ? address_of(model) : mold_of(context, *type.derived);
    emit(context, std::move(allocate));
}

void forget_bounds(Context& context, const Var& handle) {
    if (!context.local_handles.contains(handle)) return;
    for (Fixed& fixed : fixed_of(context, handle)) loosen(context, fixed, Fixed::Nothing);
    context.touched.insert(handle);
    context.allocated.erase(handle);
}

void forget_released(Context& context, const Node& code) {
    if (context.allocated.empty()) return;
    const Symbols released = usage_of(context.global.catalogue, code).released;
    std::erase_if(context.allocated,
                  [&](const Var& var) { return released.contains(context.symbols.at(var)); });
}

void reallocate(Context& context, const Value& current, const Value& source) {
    const Var& handle = current.var;
    Expr differs = ir::boolean(false);
    for (std::size_t k = 0; k < source.axes.size(); ++k)
        if (!provably_equal(current.axes[k].extent, source.axes[k].extent))
            differs = ir::apply(
                Op::Or, {differs, ir::apply(Op::NotEqual, {current.axes[k].extent, source.axes[k].extent})});
    const bool conforms = ir::is_constant(differs, 0);
    if (conforms && context.allocated.contains(handle)) return;

    const bool empty = is_certainly_empty(context, handle);
    note_bounds(context, handle, bounds_from(source));
    ir::Block allocate = block_of(context, [&] { emit(context, allocation(current, bounds_from(source))); });
    const bool has_one_shape =
        context.local_handles.contains(handle) &&
        std::ranges::all_of(fixed_of(context, handle), [](Fixed fixed) { return fixed == Fixed::Bounds; });
    if (!empty && !conforms && !has_one_shape)
        emit(context, ir::if_then(is_bound(current), block_of(context, [&] {
                                      emit(context, ir::if_then(differs, block_of(context, [&] {
                                                                    emit(context, release(current));
                                                                })));
                                  })));
    if (empty)
        emit(context, std::move(allocate));
    else
        emit(context, ir::if_then(ir::negation(is_bound(current)), std::move(allocate)));
    note_allocated(context, handle);
}

void lower_allocate(Context& context, const Node& statement) {
    if (settles_length(statement)) return lower_opaque(context, statement);
    const Node* source = child(statement, "AllocOpt::Source");
    const Node* model = source ? source : child(statement, "AllocOpt::Mold");
    Value value;
    if (model) value = lower_value(context, model->children.front());
    const DataType given =
        model ? model->children.front().type : DataType{Category::Derived, 0, type_named_by(statement)};
    if (given.is_polymorphic && !value.regular) value = copy_of(context, value);
    const Expr status = lower_status(context, statement);
    for (const Node* object : children(statement, "Allocation")) {
        const Symbol& symbol = *last_symbol(object->children.front());
        const Value handle = handle_of(context, object->children.front());
        Bounds bounds = lower_shape(context, children(*object, "AllocateShapeSpec"));
        if (bounds.empty()) bounds = bounds_from(value);
        const bool may_be_taken = symbol.has("ALLOCATABLE") && !is_certainly_empty(context, handle.var);
        note_bounds(context, handle.var, bounds);
        emit_checked(context, status, may_be_taken ? is_bound(handle) : nullptr, block_of(context, [&] {
                         allocate_like(context, handle, bounds, value, given);
                         const Value fresh = whole_at(handle.var, handle.prefix);
                         if (!source)
                             assign_nested_defaults(context, fresh, symbol.type);
                         else if (symbol.type.is_polymorphic)
                             copy_dynamic(context, fresh, value, given);
                         else
                             copy_elements(context, fresh, converted(context, value, symbol.type));
                     }));
        note_allocated(context, handle.var);
    }
}

void allocate_pooled(Context& context, const Value& handle, const Bounds& bounds, bool zeroed) {
    note_bounds(context, handle.var, bounds);
    ir::Stmt allocate = allocation(handle, bounds);
    allocate.pooled = true;
    allocate.zeroed = zeroed;
    emit(context, std::move(allocate));
    note_allocated(context, handle.var);
}

void lower_deallocate(Context& context, const Node& statement) {
    if (settles_length(statement)) return lower_opaque(context, statement);
    const Expr status = lower_status(context, statement);
    for (const Node* object : children(statement, "AllocateObject")) {
        const Value handle = handle_of(context, *object);
        check_finals(context, last_symbol(*object)->type);
        const Expr misuse =
            context.allocated.erase(handle.var) > 0 ? nullptr : ir::negation(is_bound(handle));
        emit_checked(context, status, misuse, block_of(context, [&] { emit(context, release(handle)); }));
    }
}

void lower_nullify(Context& context, const Node& statement) {
    for (const Node& object : statement.children) {
        if (is_procedure(*last_symbol(object)))
            point_procedure(context, lower_designator(context, object), nullptr);
        else
            emit(context, binding(handle_of(context, object), nullptr));
    }
}

void lower_pointer_assignment(Context& context, const Node& statement) {
    const Node& left = statement.children[0];
    const Node& right = statement.children[2];
    if (is_procedure(*last_symbol(left)))
        return point_procedure(context, lower_designator(context, left), &right);
    const Value pointer = handle_of(context, left);
    if (is_null(right)) return emit(context, binding(pointer, nullptr));
    const Value target = lower_designator(context, right);
    ir::Stmt bind = binding(pointer, target_address(context, target));
    bind.bounds = lower_shape(context, outermost(statement.children[1], "BoundsRemapping"));
    std::vector<Axis> axes = target.axes;
    const Nodes lowers = outermost(statement.children[1], "BoundsSpec");
    for (std::size_t k = 0; k < lowers.size(); ++k)
        axes[k].lower = lower_scalar(context, lowers[k]->children[0]);
    if (!lowers.empty()) bind.bounds = dimensions_of(axes);
    note_bounds(context, pointer.var, bind.bounds.empty() ? bounds_from(target) : bind.bounds);
    emit(context, std::move(bind));
}

void lower_move_alloc(Context& context, const Node& call) {
    if (settles_length(call)) return lower_opaque(context, call);
    const Nodes arguments = arguments_of(call, {"from", "to", "stat"});
    const Value from = handle_of(context, *arguments[0]);
    const Value to = handle_of(context, *arguments[1]);
    if (arguments[2]) emit(context, ir::assign(lower_scalar(context, *arguments[2]), ir::integer(0)));
    if (!is_certainly_empty(context, to.var)) emit(context, release(to));
    note_bounds(context, to.var, bounds_from(from));
    emit(context, binding(to, handle_address(from)));
    context.allocated.erase(to.var);
    if (context.allocated.erase(from.var) > 0) note_allocated(context, to.var);
}

void free_on_leaving(ir::Block& block, const std::vector<Var>& handles, const ir::Position& position) {
    if (handles.empty()) return;
    ir::Block frees;
    for (const Var& handle : handles) frees.emplace_back(release(handle)).position = position;
    std::set<int> inner_labels;
    free_before_jumps(block, frees, inner_labels);
    for (auto last = block.rbegin(); last != block.rend() && last->kind == ir::Kind::Free; ++last)
        std::erase_if(frees, [&](const ir::Stmt& free) { return ir::same(free.target, last->target); });
    ir::append(block, std::move(frees));
}

} // namespace ebbtide::frontend::fortran
