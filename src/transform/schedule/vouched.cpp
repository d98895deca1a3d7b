#include "transform/schedule/vouched.h"

#include "ir/build.h"
#include "ir/reversal.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::Access;
using analysis::Polynomial;
using Accesses = std::vector<const Access*>;
namespace {

bool reads_any(const Expr& expr, const VarSet& variables) {
    return expr && intersects(variables_of(expr), variables);
}

/// The index, and the scalars that an iteration computes from it.
VarSet moving_with(const Stmt& loop) {
    VarSet moving{loop.index};
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        const bool is_moved =
            reads_any(stmt.value, moving) || reads_any(stmt.first, moving) ||
            std::ranges::any_of(stmt.arguments, [&](const Expr& given) { return reads_any(given, moving); });
        if (is_moved && stmt.index) moving.insert(stmt.index);
        if (is_moved && stmt.target && !is_array(stmt.target->var) && !stmt.accumulate)
            moving.insert(stmt.target->var);
    });
    return moving;
}

/// The statements of the loop that assign elements of the array.
std::vector<const Stmt*> assignments_to(const Stmt& loop, const Var& array) {
    std::vector<const Stmt*> found;
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        if (stmt.target && stmt.target->var == array) found.push_back(&stmt);
    });
    return found;
}

bool has_own_elements(const Stmt& loop, const Accesses& accesses, const VarSet& moving) {
    const auto moves = [&](const Expr& subscript) { return reads_any(subscript, moving); };
    const auto is_read = [](const Access* access) { return access->mode == analysis::Mode::Read; };
    const bool is_also_read = std::ranges::any_of(accesses, is_read);
    // It may be a work array.
    if (is_also_read && accesses[0]->mode == analysis::Mode::Write) return false;
    for (const Stmt* stmt : assignments_to(loop, accesses[0]->var)) {
        const Op op = stmt->kind == Kind::Assign ? stmt->value->op : Op::Load;
        const bool may_be_sum =
            !stmt->accumulate &&
            (op == Op::Add || op == Op::Sub || op == Op::Fma || op == Op::Min || op == Op::Max ||
             (op == Op::Load && (!stmt->value || !is_array(stmt->value->var))));
        if (std::ranges::none_of(stmt->target->operands, moves) || (is_also_read && may_be_sum)) return false;
    }
    return std::ranges::all_of(accesses, [&](const Access* access) {
        const Stmt& stmt = *access->stmt;
        const bool is_direct = stmt.kind == Kind::Assign && stmt.target->var == access->var;
        return is_read(access) || is_direct ||
               (!is_also_read && std::ranges::any_of(access->subscripts, moves));
    });
}

/// Whether a subscript has more in it than loop indices and numbers.
bool is_beyond_analysis(const Access* access) {
    const auto is_index = [&](const Expr& atom) {
        return atom->op == Op::Load &&
               std::ranges::count(access->enclosures, atom->var, &analysis::Enclosure::index) > 0;
    };
    return std::ranges::any_of(access->subscripts, [&](const Expr& subscript) {
        return !subscript || !std::ranges::all_of(analysis::atoms_of(Polynomial(subscript)), is_index);
    });
}

/// Whether `other` reaches, a few iterations away, the very element that `write` does.
bool are_neighbours(const Access& write, const Access& other, const Stmt& loop) {
    constexpr int farthest = 4;
    const auto is_at = [&](int distance) {
        const VarMap<Expr> later{
            {loop.index, add(load(loop.index), mul(integer(distance, loop.index->type), loop.step))}};
        return std::ranges::equal(write.subscripts, other.subscripts, [&](const Expr& a, const Expr& b) {
            return a && b &&
                   Polynomial(analysis::tidy_subscripts(a)) ==
                       Polynomial(analysis::tidy_subscripts(substitute(b, later)));
        });
    };
    for (int distance = 1; distance <= farthest; ++distance)
        if (is_at(distance) || is_at(-distance)) return true;
    return false;
}

bool contradicts(const Stmt& loop, const Accesses& accesses) {
    return std::ranges::any_of(accesses, [&](const Access* write) {
        return write->mode != analysis::Mode::Read && std::ranges::any_of(accesses, [&](const Access* other) {
                   const bool are_sums =
                       write->mode == analysis::Mode::Accumulate && other->mode == write->mode;
                   return !are_sums && are_neighbours(*write, *other, loop);
               });
    });
}

} // namespace

void drop_vouched_accesses(const Stmt& loop, std::vector<Access>& accesses) {
    if (!is_said_independent(loop)) return;
    VarMap<Accesses> by_array;
    for (const Access& access : accesses)
        if (is_array(access.var)) by_array[access.var].push_back(&access);
    const VarSet moving = moving_with(loop);
    VarSet vouched;
    for (const auto& [array, own] : by_array) {
        const bool is_written =
            std::ranges::any_of(own, [](const Access* one) { return one->mode != analysis::Mode::Read; });
        if (is_written && (array->alias_class != 0 || std::ranges::any_of(own, is_beyond_analysis)) &&
            has_own_elements(loop, own, moving) && !contradicts(loop, own))
            vouched.insert(array);
    }
    std::erase_if(accesses, [&](const Access& access) { return vouched.contains(access.var); });
}

} // namespace ebbtide::transform
