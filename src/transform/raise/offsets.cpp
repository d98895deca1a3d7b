#include "transform/raise/offsets.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/raise/marks.h"

#include <algorithm>

namespace ebbtide::transform::cuda {
using namespace ir;
namespace {

bool is_plain(const Var& var) {
    return is_array(var) && !var->owner && !var->object && var->links.empty() &&
           std::ranges::all_of(var->shape,
                               [](const Dimension& d) { return !d.lower || is_constant(d.lower, 0); });
}

bool binds(const Stmt& stmt, const Var& pointer) {
    return stmt.kind == Kind::Bind && stmt.target->var == pointer;
}

/// Whether anything but its elements is asked of it, or anything but a Bind may set it.
bool is_used_as_handle(const Block& thread, const Var& var) {
    return any_stmt(thread, [&](const Stmt& stmt) {
        bool found =
            stmt.kind != Kind::Assign && stmt.kind != Kind::Bind && stmt.target && stmt.target->var == var;
        for_each_expr(stmt, [&](const Expr& expr) {
            found |= any_node(expr, [&](const Expr& node) {
                if (node->var != var || node->op == Op::Load) return false;
                return node->op != Op::Address || stmt.kind != Kind::Bind;
            });
        });
        return found;
    });
}

/// Null if there are several, or if that array is itself a pointer that moves.
Var array_behind(const Block& thread, const Var& pointer) {
    VarSet arrays;
    const bool is_unknown = any_stmt(thread, [&](const Stmt& stmt) {
        if (!binds(stmt, pointer)) return false;
        if (stmt.value && stmt.value->var != pointer) arrays.insert(stmt.value->var);
        return !stmt.value;
    });
    if (is_unknown || arrays.size() != 1) return nullptr;
    const Var array = *arrays.begin();
    const bool is_fixed = !any_stmt(thread, [&](const Stmt& stmt) { return binds(stmt, array); });
    return is_fixed && is_plain(array) && array->type == pointer->type ? array : nullptr;
}

/// Gives a shared tile one dimension, as the pointers into it have. Null if it cannot be done.
Var flatten(Block& thread, const Var& tile) {
    if (!is_shared(tile) || is_used_as_handle(thread, tile)) return nullptr;
    std::vector<std::int64_t> extents;
    std::int64_t count = 1;
    for (const Dimension& dimension : tile->shape) {
        const auto last = dimension.upper ? integer_value(dimension.upper) : std::nullopt;
        if (!last) return nullptr;
        count *= extents.emplace_back(*last + 1);
    }
    Variable own = *tile;
    own.shape = {{integer(0), integer(count - 1)}};
    const Var flat = make_variable(std::move(own));
    rewrite(thread, [&](const Expr& node) {
        if (node->var != tile) return node;
        Expr place = integer(0);
        for (std::size_t k = 0; k < extents.size(); ++k) {
            place = mul(place, integer(extents[k]));
            if (k < node->operands.size()) place = add(place, convert(node->operands[k], Type::I32));
        }
        return node->op == Op::Load ? load(flat, {place}) : address(flat, {place});
    });
    return flat;
}

void replace(Block& thread, const Var& pointer, const Var& array) {
    const Type type = is_shared(array) ? Type::I32 : Type::I64;
    const Expr offset = load(temporary(plain_name(pointer) + "_offset", type));
    const auto start_of = [&](const Expr& node) {
        const Expr own = node->operands.empty() ? integer(0, type) : convert(node->operands[0], type);
        return node->var == pointer ? add(offset, own) : own;
    };
    for_each_stmt(thread, [&](Stmt& stmt) {
        if (binds(stmt, pointer)) stmt = assign(offset, start_of(stmt.value), stmt.position);
    });
    rewrite(thread, [&](const Expr& node) {
        if (node->var != pointer) return node;
        return node->op == Op::Load ? load(array, {start_of(node)}) : address(array, {start_of(node)});
    });
}

bool replace_one(Block& thread) {
    for (const Var& pointer : variables_of(thread)) {
        if (pointer->storage != Storage::Pointer || pointer->scope != Scope::Local ||
            pointer->shape.size() != 1 || !is_plain(pointer) || is_used_as_handle(thread, pointer))
            continue;
        Var array = array_behind(thread, pointer);
        if (array && array->shape.size() > 1) array = flatten(thread, array);
        if (!array) continue;
        replace(thread, pointer, array);
        return true;
    }
    return false;
}

} // namespace

void replace_pointers_by_offsets(Block& thread) {
    while (replace_one(thread)) {
    }
}

} // namespace ebbtide::transform::cuda
