// Pointers as subscripts: stepping them, and finding what they point at.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

Expr index_sum(const Expr& a, const Expr& b) {
    if (a->op == Op::Integer || b->op == Op::Integer) return as_index(ir::add(a, b));
    return ir::add(ir::convert(a, ir::Type::I64), b);
}

std::size_t owner_rank(const Var& var) { return var->owner ? var->owner->shape.size() : 0; }
std::size_t block_rank(const Pointer& pointer) { return pointer.subscripts.size() - block_start(pointer); }

/// Whether its elements are the same throughout the routine, and nobody's own.
bool has_flat_view(const Var& array) {
    return array->scope != ir::Scope::Local && !array->owner && array->links.empty() && !ir::is_handle(array);
}

/// All of a parameter or a global, with one dimension. It is bound on entry, so that no loop has to.
Var flat_view(Lowering& l, const Var& array) {
    Var& view = l.flat_views[array];
    if (!view) view = bound_handle(l, start_of(array), "_flat", l.routine.body);
    return view;
}

} // namespace

Place place_at(const Var& var, std::vector<Expr> subscripts) {
    const std::size_t rank = subscripts.size();
    if (rank == var->shape.size()) return {Place::Number, {var, std::move(subscripts)}};
    const ir::Level level = ir::level_of(var, rank);
    subscripts.resize(level.end, ir::integer(0));
    const bool is_handle = level.first == rank && level.storage == ir::Storage::Pointer;
    const bool is_unit = var->unit_dimensions.contains(static_cast<int>(rank));
    return {is_handle ? Place::Handle
            : is_unit ? Place::Number
                      : Place::Array,
            {var, std::move(subscripts), static_cast<int>(rank)}};
}

std::size_t block_start(const Pointer& pointer) {
    const std::size_t rank = pointer.subscripts.size();
    if (rank == 0) return 0;
    return std::min(std::max(ir::level_of(pointer.var, rank - 1).first, owner_rank(pointer.var)), rank);
}

Pointer pointer_in(Lowering& l, const Place& place) {
    if (place.kind == Place::Number || place.kind == Place::Known || place.kind == Place::Tag)
        refuse(l.position, "what this pointer points to is not known",
               "declare it as a pointer to its elements, and keep one type in each 'void *'");
    if (place.kind != Place::Offset) return place.at;
    Pointer pointer = place.at;
    if (!pointer.var) {
        const Place base = place_of(l, *place.base, l.position);
        pointer = base.kind == Place::Offset ? pointer_in(l, base) : base.at;
    }
    if (pointer.var && block_rank(pointer) > 1 && has_flat_view(pointer.var))
        return {flat_view(l, pointer.var), {place.value}};
    if (!pointer.var || block_rank(pointer) != 1)
        refuse(l.position, "this pointer cannot be stepped through what it points into",
               "use subscripts instead");
    pointer.subscripts.back() = place.value;
    return pointer;
}

bool is_at_start(const Pointer& pointer) {
    return std::ranges::all_of(std::span(pointer.subscripts).subspan(block_start(pointer)),
                               [](const Expr& k) { return ir::is_constant(k, 0); });
}

Pointer flattened(Lowering& l, const Pointer& pointer, Block& out) {
    if (block_rank(pointer) <= 1) return pointer;
    if (!has_flat_view(pointer.var))
        return start_of(l.locals.emplace_back(bound_handle(l, pointer, "_flat", out)));
    Expr offset = pointer.subscripts[0];
    for (std::size_t k = 1; k < pointer.subscripts.size(); ++k)
        offset =
            index_sum(ir::mul(ir::convert(offset, ir::Type::I64), ir::add(pointer.var->shape[k].upper, 1)),
                      pointer.subscripts[k]);
    return {flat_view(l, pointer.var), {offset}};
}

Pointer advance(Lowering& l, Pointer pointer, const Expr& count, const Type& pointee, Block& out) {
    if (pointee.kind == Type::Void)
        refuse(l.position, "arithmetic on a 'void *' counts bytes",
               "convert it to a pointer to its elements first");
    if (ir::is_constant(count, 0)) return pointer;
    if (block_rank(pointer) == 0 ||
        pointer.var->unit_dimensions.contains(static_cast<int>(block_start(pointer))))
        refuse(l.position, "this pointer steps from '" + pointer.var->name + "' to whatever lies next to it",
               "make those variables or fields one array");
    if (block_rank(pointer) > 1 && pointer.dimension >= 0) {
        Expr& subscript = pointer.subscripts[pointer.dimension];
        subscript = index_sum(subscript, count);
        return pointer;
    }
    pointer = flattened(l, pointer, out);
    const Expr elements =
        pointee.kind != Type::Array
            ? count
            : as_index(ir::mul(ir::convert(count, ir::Type::I64), element_count(l, pointee, out)));
    pointer.subscripts.back() = index_sum(pointer.subscripts.back(), elements);
    return pointer;
}

Pointer frozen(Lowering& l, Pointer pointer, Block& out) {
    for (Expr& subscript : pointer.subscripts) subscript = saved(l, subscript, "at", out);
    return pointer;
}

bool follows_handle(const Pointer& pointer) {
    const std::size_t rank = pointer.subscripts.size();
    return rank > 0 && (ir::is_handle(pointer.var) || ir::level_of(pointer.var, rank - 1).first > 0);
}

Place dereference(const Pointer& pointer, const Type& pointee) {
    if (pointee.kind != Type::Array) return place_at(pointer.var, pointer.subscripts);
    Place place{Place::Array, pointer};
    if (pointer.dimension >= 0) ++place.at.dimension;
    return place;
}

Expr address_of(const Pointer& pointer, std::size_t rank) {
    std::vector<Expr> subscripts = pointer.subscripts;
    if (block_rank(pointer) == rank && is_at_start(pointer)) subscripts.resize(block_start(pointer));
    return ir::address(pointer.var, std::move(subscripts));
}

Expr handle_address(const Place& handle) {
    const auto first = handle.at.subscripts.begin();
    return ir::address(handle.at.var, {first, first + handle.at.dimension});
}

ir::Variable handle_for(const Pointer& pointer, const std::string& suffix) {
    const Var& array = pointer.var;
    const bool is_const = array->scope == ir::Scope::Constant || array->intent == ir::Intent::In;
    ir::Variable handle{.name = identifier_for(array->name) + suffix,
                        .type = array->type,
                        .storage = ir::Storage::Pointer,
                        .shape = {unbounded_dimension()},
                        .intent = is_const ? ir::Intent::In : ir::Intent::Unknown,
                        .generated = true,
                        .spelling = array->spelling == "void" ? "" : array->spelling,
                        .object = array->object};
    const int rank = static_cast<int>(pointer.subscripts.size());
    handle.shape.insert(handle.shape.end(), array->shape.begin() + rank, array->shape.end());
    if (handle.shape.size() > 1) handle.links.push_back({1});
    for (const ir::Link& link : array->links)
        if (link.dimension > rank) handle.links.push_back({link.dimension - rank + 1});
    return handle;
}

Var bound_handle(Lowering& l, const Pointer& pointer, const std::string& suffix, Block& out) {
    Var handle = ir::make_variable(handle_for(pointer, suffix));
    out.push_back(ir::bind(handle, address_of(pointer), l.position));
    return handle;
}

bool have_same_elements(const Pointer& a, const Pointer& b) {
    const ir::Variable left = handle_for(a, "");
    const ir::Variable right = handle_for(b, "");
    return left.type == right.type && left.object == right.object && left.links == right.links &&
           std::ranges::equal(left.shape, right.shape, ir::same, &ir::Dimension::upper,
                              &ir::Dimension::upper);
}

} // namespace ebbtide::frontend::c
