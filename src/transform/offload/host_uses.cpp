#include "transform/offload/host_uses.h"

#include "analysis/accesses.h"
#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform::device {
using namespace ir;
using namespace analysis;
namespace {

Stmt everything() { return call(Runtime::HostUsesAll, {}); }

/// The subscripts that select its last handle, if `code` gives them all one value that it does not change.
std::optional<std::vector<Expr>> fixed_prefix(const Var& var, const Block& code, const Effects& changes) {
    const std::size_t depth = handle_depth(var);
    if (depth == 0) return std::vector<Expr>{};
    std::optional<std::vector<Expr>> prefix;
    const bool varies = any_stmt(code, [&](const Stmt& stmt) {
        bool differs = false;
        for_each_expr(stmt, [&](const Expr& expr) {
            differs |= any_node(expr, [&](const Expr& node) {
                if (node->var != var) return false;
                if (node->operands.size() < depth) return true;
                const std::vector<Expr> own(node->operands.begin(),
                                            node->operands.begin() + static_cast<long>(depth));
                if (!prefix) prefix = own;
                return !std::ranges::equal(own, *prefix, same) ||
                       !std::ranges::all_of(own, [&](const Expr& subscript) {
                           return is_safe_early(subscript) &&
                                  !intersects(variables_of(subscript), changes.writes);
                       });
            });
        });
        return differs;
    });
    return varies ? std::nullopt : prefix;
}

std::optional<Span> span_in(const View& view, const Block& code, const Setting& setting) {
    const auto region = is_small(view.array) ? std::nullopt
                                             : accessed_region(setting.program, setting.routine.language,
                                                               code, view.array, Accesses::All, Fit::Inside);
    return region ? only_if(region->nonempty, view.of_box(region->box)) : view.whole();
}

/// Whether unknown code may name an array that is on the device.
bool may_reach_globals(const Block& code, const Setting& setting) {
    const auto is_unknown = [&](const Stmt& stmt) {
        return calls_routine(stmt) &&
               std::ranges::any_of(callees_first(setting.program, stmt.callee), [&](const std::string& key) {
                   const Routine& routine = setting.program.routines.at(key);
                   return !has_body(routine) && !routine.communication;
               });
    };
    return any_stmt(code, is_unknown) &&
           std::ranges::any_of(setting.program.routines, [&](const auto& entry) {
               return std::ranges::any_of(variables_of(entry.second), [&](const Var& var) {
                   return var->scope == Scope::Global && is_array(var) &&
                          setting.residents.may_be_on_device(var);
               });
           });
}

bool frees_resident(const Stmt& stmt, const Setting& setting) {
    return (stmt.kind == Kind::Free && !stmt.pooled &&
            setting.residents.may_be_on_device(stmt.target->var)) ||
           stmt.unbounded;
}

/// Of the last level of a handle of numbers, or nothing.
std::optional<View> view_of_handle(const Stmt& stmt, const Setting& setting) {
    const Var& var = stmt.target->var;
    if (is_implied(stmt) || !handle_at(stmt.target) || var->type == Type::Object ||
        stmt.target->operands.size() < handle_depth(var))
        return std::nullopt;
    return View(var, stmt.target->operands, setting.routine);
}

} // namespace

VarMap<bool> elements_used(const Block& code, const Setting& setting) {
    VarMap<bool> used;
    const auto note = [&](const Var& var, bool writes) {
        if (is_array(var) && var->type != Type::Object && var->scope != Scope::Constant) used[var] |= writes;
    };
    for_each_stmt(code, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->op == Op::Load) note(node->var, node == stmt.target);
                if (node->op != Op::Text) return;
                for (const Expr& operand : node->operands)
                    if (operand->op == Op::Address) note(operand->var, false);
            });
        });
        // The runtime's own copies know of the device.
        if (!calls_routine(stmt) && stmt.kind != Kind::Opaque &&
            !(stmt.kind == Kind::Assign && stmt.value->op == Op::Address))
            return;
        Effects own;
        setting.effects.add_own(stmt, own);
        for (const Var& var : own.reads) note(var, false);
        for (const Var& var : own.writes) note(var, true);
    });
    return used;
}

Block before_host_code(const Block& code, const Setting& setting) {
    const Effects changes = setting.effects.changes_of(code);
    const VarSet named = variables_of(code);
    bool needs_all = may_reach_globals(code, setting) ||
                     std::ranges::any_of(
                         code, [&](const Stmt& stmt) { return setting.residents.has_hidden_uses(stmt); }) ||
                     any_stmt(code, [&](const Stmt& stmt) { return frees_resident(stmt, setting); });
    Block calls;
    for (const auto& [var, writes] : elements_used(code, setting)) {
        if (!setting.residents.may_be_on_device(var)) continue;
        const auto prefix = fixed_prefix(var, code, changes);
        const bool is_moved = changes.rebinds.contains(var) || changes.rebinds.contains(root_of(var));
        const bool is_hidden = !named.contains(var) && (var->is_private || !var->host.empty() || var->owner);
        if (!prefix || is_moved || is_hidden || intersects(variables_of(address(var)), changes.rebinds)) {
            needs_all = true;
            continue;
        }
        const View view(var, *prefix, setting.routine);
        const std::optional<Span> span = span_in(view, code, setting);
        append(calls,
               view.where_bound({span ? view.tell(writes ? Runtime::HostWrites : Runtime::HostReads, *span)
                                      : call(Runtime::HostUses, {view.origin, integer(writes ? 1 : 0)})}));
    }
    if (needs_all) calls.push_back(everything());
    return calls;
}

Block before_evaluating(const Stmt& stmt, const Setting& setting) {
    Block values;
    const auto add = [&](const Expr& value) {
        if (value->op != Op::Address && value->op != Op::Range && value->op != Op::Absent &&
            value->type != Type::Object)
            values.push_back(assign(load(temporary("value", value->type)), value));
    };
    for_each_expr(stmt, [&](const Expr& expr) {
        add(expr);
        if (expr->op == Op::Address) std::ranges::for_each(expr->operands, add);
    });
    // An element for a scalar parameter, and an array that the compiler may copy, are the host's to handle.
    const std::vector<Var> none;
    const std::vector<Var>& parameters =
        calls_routine(stmt) ? setting.program.routines.at(stmt.callee).parameters : none;
    for (std::size_t k = 0; k < std::min(parameters.size(), stmt.arguments.size()); ++k)
        if (const Expr& given = stmt.arguments[k];
            given->op == Op::Address &&
            (!is_array(parameters[k]) || setting.residents.may_be_copy(parameters[k])))
            values.push_back(opaque({""}, {given}, {given->var}, Effect::None));
    if (stmt.target && stmt.target->op == Op::Load) values.push_back(assign(stmt.target, stmt.target));
    return before_host_code(values, setting);
}

Block after_allocation(const Stmt& allocation, const Setting& setting) {
    const Var& var = allocation.target->var;
    const std::optional<View> view = view_of_handle(allocation, setting);
    if (!view || !setting.residents.may_be_on_device(var) || var->is_asynchronous || allocation.unbounded)
        return {};
    Expr bytes = integer(bytes_of(view->stored), Type::I64);
    for (const Dimension& dimension : allocation.bounds) {
        const Expr length = to_expr(Polynomial(dimension.upper) - Polynomial(dimension.lower) + 1,
                                    index_type(dimension.upper));
        bytes =
            mul(bytes, convert(allocation.bounds.size() > 1 ? apply(Op::Max, {length, integer(0)}) : length,
                               Type::I64));
    }
    if (setting.routine.language == Language::Fortran && view->prefix.empty() && allocation.bounds.size() > 1)
        bytes = mul(integer(bytes_of(view->stored), Type::I64),
                    source_text({"size($0, kind=8)"}, Type::I64, {address(var)}));
    const Contents contents = allocation.value    ? Contents::Values
                              : allocation.zeroed ? Contents::Zeros
                                                  : Contents::Undefined;
    return {call(Runtime::DeviceDeclare, {view->origin, bytes, integer(static_cast<int>(contents))})};
}

Block before_freeing(const Stmt& release, const Setting& setting) {
    if (!frees_resident(release, setting) || release.target->var->is_asynchronous) return {};
    const std::optional<View> view = view_of_handle(release, setting);
    return view ? view->where_bound({call(Runtime::DeviceForget, {view->origin})}) : Block{everything()};
}

Block before_returning(const Setting& setting) {
    Block calls;
    bool needs_all = false;
    VarSet private_somewhere;
    for_each_stmt(setting.routine.body, [&](const Stmt& stmt) {
        if (stmt.parallel.threads)
            private_somewhere.insert(stmt.parallel.privates.begin(), stmt.parallel.privates.end());
    });
    for (const Var& var : variables_of(setting.routine)) {
        const bool is_own = var->scope == Scope::Local ||
                            (var->scope == Scope::Parameter && root_of(var)->storage == Storage::Value);
        const bool is_automatic = is_own && var->storage == Storage::Value && var->links.empty() &&
                                  !private_somewhere.contains(var);
        if ((!is_automatic && !setting.residents.may_be_copy(var)) || var->object ||
            var->type == Type::Tape || !setting.residents.may_be_on_device(var))
            continue;
        const View view(var, {}, setting.routine);
        if (const std::optional<Span> span = view.whole())
            append(calls, view.where_bound({view.tell(Runtime::DeviceRelease, *span)}));
        else
            needs_all = true;
    }
    return needs_all ? Block{everything()} : calls;
}

std::optional<Block> with_loans(const Block& code, Block launching, const Setting& setting,
                                const Measure& measure) {
    const Effects changes = setting.effects.changes_of(code);
    for (const auto& [var, writes] : elements_used(code, setting)) {
        if (!var->is_asynchronous) continue;
        const auto prefix = fixed_prefix(var, code, changes);
        if (!prefix || changes.rebinds.contains(var)) return std::nullopt;
        const View view(var, *prefix, setting.routine);
        const std::optional<Span> span = span_in(view, code, setting);
        // What the span is made of may change meanwhile.
        const Span kept{load(temporary("lent_from", Type::I64)), load(temporary("lent_to", Type::I64))};
        Block lent = span      ? Block{assign(kept.first, span->first), assign(kept.last, span->last)}
                     : measure ? measure(var, kept)
                               : Block{};
        if (lent.empty()) return std::nullopt;
        lent.push_back(view.tell(Runtime::DeviceLend, kept));
        lent = view.where_bound(std::move(lent));
        append(lent, std::move(launching));
        append(lent, view.where_bound({view.tell(Runtime::DeviceRelease, kept)}));
        launching = std::move(lent);
    }
    return launching;
}

} // namespace ebbtide::transform::device
