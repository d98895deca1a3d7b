#include "transform/derive/availability.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <limits>

namespace ebbtide::transform {
using namespace ir;
namespace {

constexpr int never = std::numeric_limits<int>::max();

/// Variables that may share elements share a key.
std::pair<int, int> storage_key(const Var& var) {
    return {var->alias_class, var->alias_class == 0 ? var->id : 0};
}

/// Whether another variable may stand for the very handle that `stmt` sets in `var`.
bool is_shared_handle(const Var& var, const Stmt& stmt) {
    const bool is_view = stmt.kind == Kind::Bind && stmt.target->operands.empty() &&
                         var->storage == Storage::Pointer && is_scattered(var);
    return !is_view && (var->owner || !var->links.empty() || var->scope == Scope::Parameter);
}

} // namespace

bool is_restorable(const Var& var) {
    if (var->type == Type::Object || var->owner || !var->links.empty()) return false;
    if (is_array(var)) return var->scope == Scope::Local && var->storage == Storage::Pointer;
    return (var->scope == Scope::Local || var->scope == Scope::Parameter) && var->storage == Storage::Value &&
           var->alias_class == 0 && var->type != Type::Tape && !var->is_optional;
}

Availability::Availability(const Block& body, const analysis::EffectAnalysis& effects,
                           const Losses& afterwards, const VarSet& retained) {
    number(body, {never, never, never, never}, effects, retained);
    for (const Var& var : afterwards.values) last_write_[storage_key(var)] = never;
    for (const Var& var : afterwards.bounds) last_rebinding_[var] = never;
}

void Availability::number(const Block& block, Place outer, const analysis::EffectAnalysis& effects,
                          const VarSet& retained) {
    for (const Stmt& stmt : block) {
        Place place = outer;
        place.own = ++count_;
        places_[&stmt] = place;
        analysis::Effects own;
        if (stmt.kind != Kind::Free || !retained.contains(stmt.target->var)) effects.add_own(stmt, own);
        for (const Var& var : own.writes) last_write_[storage_key(var)] = place.own;
        if (stmt.kind == Kind::Free && !retained.contains(stmt.target->var))
            last_release_[storage_key(stmt.target->var)] = place.own;
        for (const Var& var : own.rebinds) {
            last_rebinding_[var] = place.own;
            if (is_shared_handle(var, stmt)) last_release_[storage_key(var)] = place.own;
            // A callee that sets a handle may also free what it pointed at.
            if (stmt.kind == Kind::Call && !is_restorable(var)) last_write_[storage_key(var)] = place.own;
            if (place.outermost_loop != never) per_iteration_.insert(var);
        }
        per_iteration_.insert(stmt.parallel.privates.begin(), stmt.parallel.privates.end());
        if (is_loop(stmt)) place.outermost_loop = std::min(place.outermost_loop, place.own);
        if (is_loop(stmt) && !stmt.parallel.independent)
            place.outermost_serial_loop = std::min(place.outermost_serial_loop, place.own);
        number(stmt.body, place, effects, retained);
        number(stmt.otherwise, place, effects, retained);
        if (is_loop(stmt)) places_[&stmt].last_inside = count_;
    }
}

bool Availability::written_from(const Var& var, const Stmt& stmt, int skip) const {
    const auto last = last_write_.find(storage_key(var));
    const Place& place = places_.at(&stmt);
    const bool reused = !is_array(var) || per_iteration_.contains(var);
    return last != last_write_.end() &&
           last->second >=
               std::min(place.own + skip, reused ? place.outermost_loop : place.outermost_serial_loop);
}

bool Availability::rebound_from(const Var& var, const Stmt& stmt) const {
    const auto last = last_rebinding_.find(var);
    const Place& place = places_.at(&stmt);
    return last != last_rebinding_.end() && last->second >= std::min(place.own, place.outermost_loop);
}

bool Availability::keeps_bounds(const Var& var, const Stmt& stmt) const {
    const auto last = last_release_.find(storage_key(var));
    const Place& place = places_.at(&stmt);
    return (last == last_release_.end() || last->second < std::min(place.own, place.outermost_loop)) &&
           (is_restorable(var) || !rebound_from(var, stmt));
}

bool Availability::keeps(const Var& var, const Stmt& stmt) const {
    return (!is_array(var) && is_restorable(var)) || (!written_from(var, stmt, 0) && keeps_bounds(var, stmt));
}

bool Availability::keeps_after(const Var& var, const Stmt& stmt) const {
    return !written_from(var, stmt, 1) && keeps_bounds(var, stmt);
}

bool Availability::loses(const Expr& node, const Stmt& stmt) const {
    // Source text may read any part of what it is given.
    if (node->op == Op::Text)
        return any_node(node, [&](const Expr& part) {
            if (!part->var || (part->op != Op::Address && part->type != Type::Object)) return false;
            const auto is_kept = [&](const Var& var) { return keeps(var, stmt); };
            return !is_kept(part->var) || !std::ranges::all_of(members_of(part->var), is_kept);
        });
    if (!node->var || node->op == Op::Address) return false;
    if (node->op == Op::Load) return !keeps(node->var, stmt);
    // A retained array is not freed where the original frees it, so only the forward sweep can ask.
    return node->op == Op::IsBound || !keeps_bounds(node->var, stmt);
}

bool Availability::keeps(const Expr& expr, const Stmt& stmt) const {
    return !any_node(expr, [&](const Expr& node) { return loses(node, stmt); });
}

bool Availability::changes_after(const Var& var, const Stmt& loop) const {
    const auto last = last_write_.find(storage_key(var));
    const Place& place = places_.at(&loop);
    return last != last_write_.end() && last->second >= std::min(place.last_inside + 1, place.outermost_loop);
}

bool Availability::is_final(const Expr& expr, const Stmt& stmt) const {
    return std::ranges::none_of(variables_of(expr), [&](const Var& var) {
        return written_from(var, stmt, 0) || rebound_from(var, stmt) || !keeps_bounds(var, stmt);
    });
}

} // namespace ebbtide::transform
