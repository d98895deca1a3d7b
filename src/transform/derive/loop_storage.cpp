#include "transform/derive/loop_storage.h"

#include "analysis/calls.h"
#include "analysis/polynomial.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// Whether `code` may free the block that `holders` point at.
bool may_free(const Block& code, VarSet holders) {
    return any_stmt(code, [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Bind && stmt.value && stmt.value->var && holders.contains(stmt.value->var))
            holders.insert(stmt.target->var);
        return stmt.kind == Kind::Free && holders.contains(stmt.target->var);
    });
}

} // namespace

LoopStorage::LoopStorage(const ReversedRoutine& routine, const Availability& available, const Stmt& loop)
    : routine_(routine), available_(available), loop_(loop), named_(variables_of(routine.original.body)) {
    bool is_past = false;
    for (const Stmt& outermost : routine.original.body) {
        const auto is_the_loop = [&](const Stmt& stmt) { return &stmt == &loop; };
        is_past = is_past || is_the_loop(outermost) || any_stmt(outermost.body, is_the_loop) ||
                  any_stmt(outermost.otherwise, is_the_loop);
        const auto note = [&](const Stmt& stmt) {
            if (stmt.kind == Kind::Assign || is_loop(stmt)) return;
            analysis::Effects own;
            routine.derivation.effects.add_own(stmt, own);
            for (const Var& var : own.rebinds) {
                settings_[var].push_back(&stmt);
                const bool frees =
                    stmt.kind == Kind::Free ? !routine.retained.contains(var) : callee_has(stmt, Kind::Free);
                if (is_past && frees) freed_.insert(var);
            }
        };
        note(outermost);
        for_each_stmt(outermost.body, note);
        for_each_stmt(outermost.otherwise, note);
    }
    find_allocations(loop.body, true);
}

bool LoopStorage::callee_has(const Stmt& call, Kind kind) const {
    if (!analysis::calls_routine(call)) return false;
    const Program& program = routine_.derivation.program;
    return std::ranges::any_of(analysis::callees_first(program, call.callee), [&](const std::string& key) {
        const Routine& callee = program.routines.at(key);
        return any_stmt(callee.body, [&](const Stmt& stmt) { return stmt.kind == kind && !stmt.pooled; });
    });
}

void LoopStorage::find_allocations(const Block& block, bool is_certain) {
    for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
        find_allocations(stmt->body, false);
        find_allocations(stmt->otherwise, false);
        if (stmt->kind != Kind::Allocate && stmt->kind != Kind::Call) continue;
        VarSet handles = routine_.derivation.effects.of(*stmt).rebinds;
        if (handles.empty() || (stmt->kind == Kind::Call && !callee_has(*stmt, Kind::Allocate))) continue;
        for (const Var& handle : handles) {
            allocated_.insert(handle);
            // The next statement that is sure to set the handle must free it.
            bool is_moved = false;
            const auto next = std::find_if(std::next(stmt), block.end(), [&](const Stmt& later) {
                const bool sets = routine_.derivation.effects.of(later).rebinds.contains(handle);
                is_moved |= sets && later.kind != Kind::Free;
                return sets && later.kind == Kind::Free;
            });
            if (next != block.end() && !is_moved) continue;
            left_.insert(handle);
            const bool is_new = stmt->kind == Kind::Allocate || (stmt->target && stmt->target->var == handle);
            if (is_certain && is_new && !may_free({std::next(stmt), block.end()}, {handle}))
                renewals_[handle] = &*stmt;
        }
    }
}

bool LoopStorage::is_freed_anywhere(const Var& var) const {
    return std::ranges::any_of(routine_.derivation.program.routines, [&](const auto& entry) {
        return any_stmt(entry.second.body, [&](const Stmt& stmt) {
            if (stmt.kind != Kind::Free || stmt.pooled || stmt.target->type != var->type) return false;
            const Var& freed = stmt.target->var;
            return root_of(freed)->scope == Scope::Parameter || freed->alias_class != 0 || freed == var;
        });
    });
}

bool LoopStorage::survives(const Var& var) const {
    if (has_alias_in(freed_, var) || (var->owner && !survives(var->owner))) return false;
    if (routine_.lost == nullptr || !routine_.lost->bounds.contains(var)) return true;
    if (var->scope == Scope::Parameter) return false;
    // The reverse half has locals of its own, but what they pointed at may be gone.
    return var->scope == Scope::Local ? var->storage == Storage::Value && var->links.empty()
                                      : !is_freed_anywhere(var);
}

bool LoopStorage::is_private(const Var& var) const {
    const auto is_hidden = [&](const Var& other) {
        if (other->scope != Scope::Local || other == routine_.original.result) return false;
        const auto settings = settings_.find(other);
        if (other->storage != Storage::Pointer && other->links.empty()) return true;
        return settings != settings_.end() && std::ranges::all_of(settings->second, [](const Stmt* stmt) {
                   return sets_handle(*stmt) && (!stmt->value || stmt->value->op == Op::Address);
               });
    };
    return is_hidden(var) && std::ranges::all_of(named_, [&](const Var& other) {
               return !may_alias(other, var) || is_hidden(other);
           });
}

bool LoopStorage::is_on_stack(const Var& var) const {
    return routine_.lost != nullptr && std::ranges::any_of(named_, [&](const Var& other) {
               return may_alias(other, var) && other->scope != Scope::Global &&
                      other->scope != Scope::Constant &&
                      (other->storage == Storage::Value ||
                       (other->scope == Scope::Local && other->storage == Storage::Allocatable));
           });
}

bool LoopStorage::is_allocated_by_step(const Var& var) const { return has_alias_in(allocated_, var); }
bool LoopStorage::is_left_by_step(const Var& var) const { return has_alias_in(left_, var); }

bool LoopStorage::is_named_outside(const Var& var) const {
    const std::function<bool(const Block&)> names = [&](const Block& block) {
        return std::ranges::any_of(block, [&](const Stmt& stmt) {
            if (&stmt == &loop_ || (stmt.kind == Kind::Bind && !stmt.value)) return false;
            VarSet own = stmt.written;
            for_each_expr(stmt, [&](const Expr& expr) { collect_variables(expr, own); });
            return own.contains(var) || names(stmt.body) || names(stmt.otherwise);
        });
    };
    return var->scope != Scope::Local || var == routine_.original.result || names(routine_.original.body);
}

const Stmt* LoopStorage::renewal_of(const Var& var) const {
    const auto found = renewals_.find(var);
    return found == renewals_.end() ? nullptr : found->second;
}

std::optional<std::vector<Dimension>> LoopStorage::allocated_bounds(const Var& pointer) const {
    std::optional<std::vector<Dimension>> bounds;
    const auto agrees = [&](const Stmt& allocation) {
        const auto is_same = [&](const Dimension& a, const Dimension& b) {
            return same(a.lower, b.lower) && analysis::Polynomial(a.upper) == analysis::Polynomial(b.upper) &&
                   available_.is_final(b.lower, allocation) && available_.is_final(b.upper, allocation);
        };
        if (!bounds) bounds = allocation.bounds;
        return std::ranges::equal(*bounds, allocation.bounds, is_same);
    };
    VarSet seen;
    const std::function<bool(const Var&)> holds_whole_blocks = [&](const Var& var) {
        if (!seen.insert(var).second) return true;
        const auto settings = settings_.find(var);
        if (var->scope != Scope::Local || !var->links.empty() || settings == settings_.end()) return false;
        return std::ranges::all_of(settings->second, [&](const Stmt* stmt) {
            if (stmt->kind == Kind::Allocate) return agrees(*stmt);
            if (stmt->kind != Kind::Bind || !stmt->value) return sets_handle(*stmt);
            const Expr& source = stmt->value;
            return source->op == Op::Address && source->var->shape.size() == var->shape.size() &&
                   std::ranges::all_of(source->operands, [](const Expr& at) { return is_constant(at, 0); }) &&
                   holds_whole_blocks(source->var);
        });
    };
    return holds_whole_blocks(pointer) ? bounds : std::nullopt;
}

} // namespace ebbtide::transform
