// The heap and the byte-wise functions of <string.h>, in terms of typed elements.
#include "frontend/clang/lower.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

ir::Stmt allocate(const Lowering& l, const Var& handle, const Expr& count, bool zeroed) {
    return {.kind = ir::Kind::Allocate,
            .position = l.position,
            .target = ir::address(handle),
            .bounds = {{ir::integer(0), ir::add(count, -1)}},
            .zeroed = zeroed};
}

ir::Stmt release(const Lowering& l, const Var& handle) {
    return {.kind = ir::Kind::Free, .position = l.position, .target = ir::address(handle)};
}

/// A value that stores into arrays cannot change.
Expr held(Lowering& l, const Expr& value, Block& out) {
    const bool reads_memory = ir::any_node(value, [](const Expr& node) {
        return node->var && (ir::is_array(node->var) || node->var->scope == ir::Scope::Global);
    });
    return reads_memory ? saved(l, value, "count", out) : value;
}

Pointer held(Lowering& l, const Pointer& pointer, Block& out) {
    Pointer flat = flattened(l, pointer, out);
    flat.subscripts[0] = held(l, flat.subscripts[0], out);
    return flat;
}

Expr element(const Pointer& pointer, const Expr& k) {
    return ir::load(pointer.var, {ir::add(k, pointer.subscripts[0])});
}

Var make_index(Lowering& l, ir::Type type) {
    return make_local(l, {.name = "k", .type = type, .generated = true});
}

/// Whether `count` elements from `pointer` are all of an array of several dimensions.
bool is_whole_grid(const Pointer& pointer, const Expr& count) {
    if (pointer.subscripts.size() < 2 || !is_at_start(pointer) || !pointer.var->shape[0].upper) return false;
    Expr total = ir::integer(1, ir::Type::I64);
    for (auto dimension = pointer.var->shape.rbegin(); dimension != pointer.var->shape.rend(); ++dimension)
        total = ir::mul(ir::convert(ir::add(dimension->upper, 1), ir::Type::I64), total);
    return ir::same(as_index(total), count);
}

bool same_shape(const Var& a, const Var& b) {
    return std::ranges::equal(a->shape, b->shape, [](const ir::Dimension& x, const ir::Dimension& y) {
        return ir::same(x.upper, y.upper);
    });
}

void copy_grid(Lowering& l, const Var& to, const Var& from, const Expr& fill, Block& out) {
    std::vector<Expr> subscripts;
    for (const ir::Dimension& dimension : to->shape)
        subscripts.push_back(ir::load(make_index(l, dimension.upper->type)));
    Block nest;
    store(l, ir::load(to, subscripts), from ? ir::load(from, subscripts) : fill, nest);
    for (std::size_t k = subscripts.size(); k-- > 0;)
        nest = {ir::for_loop(subscripts[k]->var, ir::integer(0), to->shape[k].upper, nullptr, std::move(nest),
                             l.position)};
    ir::append(out, std::move(nest));
}

void lower_free(Lowering& l, const Node& call, Block& out) {
    if (is_null_pointer(call[1])) return;
    const Pointer pointer = lower_pointer(l, call[1], out);
    if (!ir::is_handle(pointer.var))
        refuse(call.position, "this pointer is not known to be the start of an allocation",
               "free the variable that was given the allocation");
    Var start = pointer.var;
    // As in `free(u - ghosts)`.
    if (!is_at_start(pointer)) {
        start = make_local(l, {.name = pointer.var->name + "_start",
                               .type = pointer.var->type,
                               .storage = ir::Storage::Pointer,
                               .shape = pointer.var->shape,
                               .intent = pointer.var->intent,
                               .generated = true,
                               .spelling = pointer.var->spelling});
        out.push_back(ir::bind(start, address_of(pointer), l.position));
    }
    out.push_back(release(l, start));
}

void lower_memset(Lowering& l, const Node& call, Block& out) {
    const Pointer to = lower_pointer(l, call[1], out);
    const ir::Type type = to.var->type;
    Expr fill = held(l, lower_value(l, call[2], out), out);
    if (ir::is_integer(type) && (ir::is_constant(fill, -1) || ir::is_constant(fill, 255)))
        fill = ir::integer(-1);
    else if (!ir::is_constant(fill, 0) && ir::bytes_of(type) != 1)
        refuse_punning(call);
    copy_elements(l, to, nullptr, fill, elements_in(lower_value(l, call[3], out), ir::bytes_of(type)), out);
}

void lower_copy(Lowering& l, const Node& call, bool may_overlap, Block& out) {
    const Pointer to = lower_pointer(l, call[1], out);
    const Pointer from = lower_pointer(l, call[2], out);
    if (to.var->type != from.var->type) refuse_punning(call);
    const Expr count = held(l, elements_in(lower_value(l, call[3], out), ir::bytes_of(to.var->type)), out);
    if (!may_overlap) {
        copy_elements(l, to, &from, nullptr, count, out);
        return;
    }
    ir::Variable properties{
        .name = "moved", .type = to.var->type, .storage = ir::Storage::Pointer, .generated = true};
    properties.shape = {{ir::integer(0), nullptr}};
    const Pointer buffer = start_of(make_local(l, properties));
    out.push_back(allocate(l, buffer.var, count, false));
    copy_elements(l, buffer, &from, nullptr, count, out);
    copy_elements(l, to, &buffer, nullptr, count, out);
    out.push_back(release(l, buffer.var));
}

} // namespace

void copy_elements(Lowering& l, const Pointer& to, const Pointer* from, const Expr& fill, const Expr& count,
                   Block& out) {
    if (ir::is_constant(count, 1)) {
        store(l, ir::load(to.var, to.subscripts), from ? ir::load(from->var, from->subscripts) : fill, out);
        return;
    }
    if (is_whole_grid(to, count) && (!from || (is_at_start(*from) && same_shape(to.var, from->var)))) {
        copy_grid(l, to.var, from ? from->var : nullptr, fill, out);
        return;
    }
    const Expr last = ir::add(held(l, count, out), -1);
    const Expr k = ir::load(make_index(l, count->type));
    const Expr target = element(held(l, to, out), k);
    Block body;
    store(l, target, from ? element(held(l, *from, out), k) : fill, body);
    out.push_back(ir::for_loop(k->var, ir::integer(0), last, nullptr, std::move(body), l.position));
}

bool lower_allocation(Lowering& l, const Node& call, const Var& handle, Block& out) {
    const std::string name = library_name(l, call);
    Expr bytes;
    if (name == "malloc" || name == "calloc" || name == "_mm_malloc") bytes = lower_value(l, call[1], out);
    if (name == "calloc") bytes = ir::mul(bytes, lower_value(l, call[2], out));
    if (name == "aligned_alloc" || name == "memalign") {
        lower_effects(l, call[1], out);
        bytes = lower_value(l, call[2], out);
    }
    if (name == "realloc" || name == "alloca")
        refuse(call.position, "'" + name + "' is not supported", "allocate the final size with malloc");
    if (!bytes) return false;
    out.push_back(allocate(l, handle, elements_in(bytes, ir::bytes_of(handle->type)), name == "calloc"));
    return true;
}

bool lower_memory_call(Lowering& l, const Node& call, Block& out) {
    const std::string name = library_name(l, call);
    if (name == "free" || name == "_mm_free") {
        lower_free(l, call, out);
    } else if (name == "memset") {
        lower_memset(l, call, out);
    } else if (name == "memcpy" || name == "memmove") {
        lower_copy(l, call, name == "memmove", out);
    } else if (name == "posix_memalign") {
        const Var handle = lower_handle_address(l, call[1], out);
        lower_effects(l, call[2], out);
        out.push_back(allocate(l, handle,
                               elements_in(lower_value(l, call[3], out), ir::bytes_of(handle->type)), false));
    } else if (name == "prefetch" || name == "assume" || name == "unreachable") {
        return true;
    } else {
        return false;
    }
    return true;
}

} // namespace ebbtide::frontend::c
