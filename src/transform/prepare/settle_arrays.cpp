#include "transform/prepare/settle_arrays.h"

#include "analysis/accesses.h"
#include "analysis/aliases.h"
#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/remove_jumps.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

using Bounds = std::vector<Dimension>;

bool sets(const Stmt& stmt, const VarSet& handles) {
    return stmt.target && stmt.target->op == Op::Address && handles.contains(stmt.target->var);
}

/// The handles that pass blocks among themselves, if all are local and only ever hold a whole pooled block.
std::optional<VarSet> family_of(const Var& array, const Block& body) {
    VarSet family = variables_of(body);
    std::erase_if(family, [&](const Var& var) { return !may_alias(var, array); });
    const auto is_plain = [&](const Var& var) {
        return var->scope == Scope::Local && var->storage == Storage::Pointer && !var->owner &&
               var->links.empty() && var->unit_dimensions.empty() &&
               var->shape.size() == array->shape.size() && !var->object;
    };
    const auto is_odd = [&](const Stmt& stmt) {
        if (!sets(stmt, family)) return false;
        if (stmt.kind != Kind::Bind) return !stmt.pooled;
        return stmt.value && (stmt.value->op != Op::Address || !stmt.bounds.empty() ||
                              !std::ranges::all_of(stmt.value->operands,
                                                   [](const Expr& at) { return is_constant(at, 0); }));
    };
    return std::ranges::all_of(family, is_plain) && !any_stmt(body, is_odd) ? std::optional(family)
                                                                            : std::nullopt;
}

/// The handle whose block the iteration frees before it moves a new one there, if no other is given that
/// block.
Var renewed_handle(const Stmt& loop, const Stmt& move) {
    const VarSet handle{move.target->var};
    bool is_freed = false;
    for (const Stmt* stmt = loop.body.data(); stmt != &move; ++stmt)
        is_freed |= any_stmt({*stmt},
                             [&](const Stmt& part) { return part.kind == Kind::Free && sets(part, handle); });
    const auto does_more = [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Bind && stmt.value && stmt.value->var == move.target->var) return true;
        return sets(stmt, handle) && &stmt != &move && (stmt.kind == Kind::Allocate || stmt.value);
    };
    const bool is_freed_again =
        any_stmt(Block(&move, loop.body.data() + loop.body.size()),
                 [&](const Stmt& stmt) { return stmt.kind == Kind::Free && sets(stmt, handle); });
    return is_freed && !is_freed_again && !any_stmt(loop.body, does_more) ? move.target->var : nullptr;
}

/// `spare = u; u = next; free(spare)`, as a swap with a local vector ends, becomes `free(u); u = next`.
void free_before_moving(Block& body) {
    for (auto aside = body.begin(); aside != body.end(); ++aside) {
        if (aside->kind != Kind::Bind || !aside->value || !aside->value->var) continue;
        const Var spare = aside->target->var, handle = aside->value->var;
        const auto names_other_than = [&](const Var& allowed) {
            return [&handle, allowed](const Stmt& stmt) {
                return std::ranges::any_of(variables_of(stmt), [&](const Var& var) {
                    return var != allowed && may_alias(var, handle);
                });
            };
        };
        const auto move = std::find_if(aside + 1, body.end(), names_other_than(nullptr));
        if (move == body.end() || move->kind != Kind::Bind || !sets(*move, {handle}) || !move->value ||
            move->value->var == handle || move->value->var == spare)
            continue;
        const auto release = std::find_if(move + 1, body.end(), names_other_than(handle));
        if (release == body.end() || release->kind != Kind::Free || !sets(*release, {spare}) ||
            !family_of(handle, body) || any_stmt(Block(aside, release), analysis::leaves))
            continue;
        *aside = free_pooled(handle);
        body.erase(release);
        return;
    }
}

class Settler {
public:
    Settler(Routine& routine, VarSet family) : routine_(routine), family_(std::move(family)) {}

    void settle(Stmt& loop, const Var& handle) {
        const Var home = make_variable(*handle);
        home->name += "_home";
        home->generated = true;
        family_.insert(home);
        Block before{ir::bind(home, address(handle))};
        for_each_block(loop.body, [&](Block& block) {
            std::erase_if(block,
                          [&](const Stmt& stmt) { return stmt.kind == Kind::Free && sets(stmt, {handle}); });
        });

        Expr fits = boolean(true);
        for (std::size_t d = 0; d < handle->shape.size(); ++d)
            for (Expr Dimension::* bound : {&Dimension::lower, &Dimension::upper})
                fits = both(fits, apply(Op::Equal, {bounds_of(home)[d].*bound, bounds_of(handle)[d].*bound}));
        const Expr stays = load(temporary("same_size", Type::Bool));
        Block after{assign(stays, both(is_bound(home), is_bound(handle))),
                    if_then(stays, {assign(stays, fits)}),
                    if_then(stays, {copy(handle, home), free_pooled(handle), ir::bind(handle, address(home))},
                            {free_pooled(home)})};
        before[0].position = after[0].position = loop.position;
        before[0].remark = handle->name + " returns to this storage after each step";
        loop.body.insert(loop.body.end() - (trailing_exit_test(loop) ? 1 : 0), after.begin(), after.end());
        loop.body.insert(loop.body.begin(), before.begin(), before.end());
    }

    /// A C pointer does not know its length, so a scalar follows it, and becomes its declared bound.
    void track_lengths() {
        if (routine_.language != Language::C) return;
        for_each_block(routine_.body, [&](Block& block) {
            Block result;
            for (Stmt& stmt : block) {
                Expr last;
                if (sets(stmt, family_) && stmt.kind == Kind::Allocate) last = stmt.bounds[0].upper;
                if (sets(stmt, family_) && stmt.kind == Kind::Bind && stmt.value)
                    last = last_of(stmt.value->var);
                if (last) result.push_back(assign(last_of(stmt.target->var), last));
                result.push_back(std::move(stmt));
            }
            block = std::move(result);
        });
        for (const auto& [var, last] : lasts_) {
            routine_.body.insert(routine_.body.begin(), assign(load(last), integer(-1)));
            var->shape[0].upper = load(last);
        }
    }

private:
    Expr last_of(const Var& var) {
        Var& last = lasts_[var];
        if (!last) last = temporary(var->name + "_last", Type::I64);
        return load(last);
    }

    Bounds bounds_of(const Var& var) {
        Bounds bounds;
        for (int d = 0; d < static_cast<int>(var->shape.size()); ++d)
            bounds.push_back({lower_bound(var, d), d == 0 && routine_.language == Language::C
                                                       ? last_of(var)
                                                       : upper_bound(var, d)});
        return bounds;
    }

    Stmt copy(const Var& from, const Var& to) {
        const Bounds bounds = bounds_of(from);
        std::vector<Expr> at;
        at.reserve(bounds.size());
        for (const Dimension& dimension : bounds) at.push_back(load(temporary("i", dimension.upper->type)));
        Stmt nest = assign(load(to, at), load(from, at));
        for (std::size_t d = bounds.size(); d-- > 0;)
            nest = for_loop(at[d]->var, bounds[d].lower, bounds[d].upper, nullptr, {std::move(nest)});
        return nest;
    }

    Routine& routine_;
    VarSet family_;
    VarMap<Var> lasts_;
};

bool settle_in(Routine& routine) {
    std::set<int> settled;
    for (bool found = true; found;) {
        found = false;
        std::optional<Settler> settler;
        for_each_stmt(routine.body, [&](Stmt& loop) {
            if (found || !is_loop(loop) || loop.parallel.independent || loop.directive) return;
            free_before_moving(loop.body);
            for (const Stmt& stmt : loop.body) {
                if (stmt.kind != Kind::Bind || !stmt.value || settled.contains(stmt.target->var->alias_class))
                    continue;
                const std::optional<VarSet> family = family_of(stmt.target->var, routine.body);
                const Var handle = family ? renewed_handle(loop, stmt) : nullptr;
                if (!handle) continue;
                settled.insert(handle->alias_class);
                settler.emplace(routine, *family).settle(loop, handle);
                found = true;
                return;
            }
        });
        if (settler) settler->track_lengths();
    }
    return !settled.empty();
}

} // namespace

void settle_renewed_arrays(Program& program, const std::string& head) {
    bool changed = false;
    for (const std::string& key : analysis::callees_first(program, head))
        changed |= settle_in(program.routines.at(key));
    if (changed) analysis::annotate_aliases(program, head);
}

} // namespace ebbtide::transform
