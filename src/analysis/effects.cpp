#include "analysis/effects.h"

#include "analysis/calls.h"
#include "analysis/unseen_code.h"
#include "analysis/waves.h"
#include "ir/build.h"
#include "ir/collector.h"
#include "ir/members.h"
#include "ir/parallel.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace ebbtide::analysis {
using namespace ir;
namespace {

void read_subscripts(const Expr& place, VariableCollector& reads) {
    for (const Expr& subscript : place->operands) reads.add(subscript);
    for (const Dimension& dimension : place->var->shape) {
        reads.add(dimension.lower);
        reads.add(dimension.upper);
    }
}

void add_globals(const VarSet& from, VarSet& to) {
    for (const Var& var : from)
        if (var->scope == Scope::Global) to.insert(var);
}

void write(const Expr& target, Effects& effects) {
    const bool sets_handle = handle_at(target).has_value();
    if (sets_handle) effects.rebinds.insert(target->var);
    if (!sets_handle || !target->operands.empty()) effects.writes.insert(target->var);
}

VarSet globals_of(const std::pair<const std::string, Routine>& entry) {
    VarSet globals = variables_of(entry.second);
    std::erase_if(globals, [](const Var& var) { return var->scope != Scope::Global; });
    return globals;
}

/// Without a body, a routine may do anything to what it is given, and to every global that it can name.
Effects assumed_effects(const Routine& routine, const VarSet& globals) {
    Effects effects{.observable = true};
    for (std::size_t k = 0; k < routine.parameters.size(); ++k) {
        const Var& parameter = routine.parameters[k];
        effects.reads.insert(parameter);
        if (parameter->storage != Storage::Value && parameter->intent != Intent::In &&
            may_write(routine, k, parameter))
            effects.writes.insert(parameter);
        if (parameter->rebinds_argument || (!parameter->links.empty() && effects.writes.contains(parameter)))
            effects.rebinds.insert(parameter);
    }
    if (!reaches_globals(routine)) return effects;
    for (const Var& global : globals) {
        if (routine.origin == Origin::External && global->is_private) continue;
        effects.reads.insert(global);
        effects.writes.insert(global);
    }
    return effects;
}

void keep_visible(Effects& effects) {
    const auto hidden = [](const Var& var) {
        return var->scope != Scope::Global &&
               (var->scope != Scope::Parameter || var->storage == Storage::Value);
    };
    std::erase_if(effects.reads,
                  [](const Var& var) { return var->scope == Scope::Local || var->scope == Scope::Constant; });
    std::erase_if(effects.writes, hidden);
    std::erase_if(effects.rebinds, [](const Var& var) {
        return var->scope != Scope::Global && !var->rebinds_argument &&
               (var->links.empty() || var->scope != Scope::Parameter);
    });
}

/// What is done through a pointer is done to everything that it may point at.
void follow_pointers(const EffectAnalysis& analysis, const Routine& routine, Effects& effects) {
    std::vector<std::pair<Var, Var>> bindings;
    VarSet popped;
    VarSet sets_inner;
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (stmt.target && stmt.target->op == Op::Address && !stmt.target->operands.empty())
            sets_inner.insert(stmt.target->var);
        if (stmt.kind == Kind::Pop && stmt.target->op == Op::Address) popped.insert(stmt.target->var);
        if (stmt.kind == Kind::Bind && stmt.value && stmt.value->var)
            bindings.emplace_back(stmt.target->var, stmt.value->var);
        if (stmt.kind != Kind::Call && stmt.kind != Kind::Opaque && !moves_allocation(stmt)) return;
        // A callee that sets a handle may point it at any of its arguments.
        const Effects own = analysis.changes_of(stmt);
        for (const Var& handle : own.rebinds)
            if (!handle->links.empty()) sets_inner.insert(handle);
        if (stmt.kind != Kind::Call) return;
        for (const Var& handle : own.rebinds)
            for (const Expr& argument : stmt.arguments)
                if (argument->op == Op::Address) bindings.emplace_back(handle, argument->var);
    });
    for (const Var& parameter : routine.parameters)
        for (const Var& handle : popped)
            if (may_alias(handle, parameter)) bindings.emplace_back(handle, parameter);
    for (bool changed = true; changed;) {
        changed = false;
        for (const auto& [pointer, storage] : bindings)
            for (VarSet* reached : {&effects.reads, &effects.writes, &sets_inner})
                if (reached->contains(pointer)) changed |= reached->insert(storage).second;
    }
    for (const Var& var : sets_inner)
        if (is_handle(var) || !var->links.empty()) effects.rebinds.insert(var);
}

} // namespace

bool moves_allocation(const Stmt& stmt) {
    return stmt.kind == Kind::Bind && stmt.value && stmt.value->var &&
           level_of(stmt.target->var, stmt.target->operands.size()).storage == Storage::Allocatable;
}

EffectAnalysis::EffectAnalysis(const Program& program) {
    VarSet globals;
    if (!std::ranges::all_of(program.routines, [](const auto& entry) { return has_body(entry.second); }))
        for (VarSet& own : map_in_parallel(program.routines, globals_of)) globals.merge(own);
    std::set<std::string> stale;
    std::map<std::string, std::set<std::string>> callers;
    for (const auto& [key, routine] : program.routines) {
        summaries_[key] = {routine.parameters,
                           has_body(routine) ? Effects{} : assumed_effects(routine, globals),
                           has_body(routine) ? nullptr : &routine};
        if (has_body(routine)) stale.insert(key);
        for_each_stmt(routine.body, [&, &caller = key](const Stmt& stmt) {
            if (calls_routine(stmt) && has_body(program.routines.at(caller)))
                callers[stmt.callee].insert(caller);
        });
    }

    // Callees go first, so only recursion makes a second round.
    const std::vector<Wave> waves = callers_first_waves(program, callees_first(program));
    while (!stale.empty())
        for (auto wave = waves.rbegin(); wave != waves.rend(); ++wave) {
            Wave due = *wave;
            std::erase_if(due, [&](const std::string& key) { return stale.erase(key) == 0; });
            std::mutex marking;
            for_each_in_wave(due, [&](const std::string& key) {
                if (!update(program.routines.at(key), summaries_.at(key).effects)) return;
                const std::scoped_lock lock(marking);
                stale.insert(callers[key].begin(), callers[key].end());
            });
        }
}

bool EffectAnalysis::update(const Routine& routine, Effects& known) const {
    Effects effects = of(routine.body);
    VariableCollector reads(effects.reads);
    for (const Var& parameter : routine.parameters) read_subscripts(address(parameter), reads);
    follow_pointers(*this, routine, effects);
    keep_visible(effects);
    const bool changed = effects.reads != known.reads || effects.writes != known.writes ||
                         effects.rebinds != known.rebinds || effects.observable != known.observable;
    known = std::move(effects);
    return changed;
}

void EffectAnalysis::learn(const Program& program, const std::string& key) {
    std::vector<std::string> added;
    const std::function<void(const std::string&)> add = [&](const std::string& name) {
        const Routine& routine = program.routines.at(name);
        if (!summaries_.try_emplace(name, Summary{routine.parameters}).second) return;
        if (routine.communication) {
            summaries_.at(name) = {routine.parameters, assumed_effects(routine, {}), &routine};
            return;
        }
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (calls_routine(stmt)) add(stmt.callee);
        });
        added.push_back(name);
    };
    add(key);
    for (bool changed = true; changed;) {
        changed = false;
        for (const std::string& name : added)
            changed |= update(program.routines.at(name), summaries_.at(name).effects);
    }
}

const Effects& EffectAnalysis::of_routine(const std::string& key) const { return summaries_.at(key).effects; }

Effects EffectAnalysis::of(const Stmt& stmt) const {
    Effects effects;
    add_own(stmt, effects);
    add(stmt.body, effects);
    add(stmt.otherwise, effects);
    return effects;
}

Effects EffectAnalysis::of(const Block& block) const {
    Effects effects;
    add(block, effects);
    return effects;
}

Effects EffectAnalysis::changes_of(const Stmt& stmt) const {
    Effects effects;
    add_changes(stmt, effects);
    for (const Block* inner : {&stmt.body, &stmt.otherwise})
        for_each_stmt(*inner, [&](const Stmt& nested) { add_changes(nested, effects); });
    return effects;
}

Effects EffectAnalysis::changes_of(const Block& block) const {
    Effects effects;
    for_each_stmt(block, [&](const Stmt& stmt) { add_changes(stmt, effects); });
    return effects;
}

void EffectAnalysis::add(const Block& block, Effects& effects) const {
    if (block.empty()) return;
    VariableCollector collector(effects.reads);
    for_each_stmt(block, [&](const Stmt& stmt) {
        add_reads(stmt, collector, effects.reads);
        add_changes(stmt, effects);
    });
}

void EffectAnalysis::add_own(const Stmt& stmt, Effects& effects) const {
    VariableCollector collector(effects.reads);
    add_reads(stmt, collector, effects.reads);
    add_changes(stmt, effects);
}

void EffectAnalysis::add_reads(const Stmt& stmt, VariableCollector& collector, VarSet& reads) const {
    for_each_expr(stmt, [&](const Expr& expr) {
        if (&expr != &stmt.target || stmt.accumulate) collector.add(expr);
    });
    if (stmt.target) read_subscripts(stmt.target, collector);
    if (stmt.tape) reads.insert(stmt.tape);
    if (stmt.kind == Kind::Free) reads.insert(stmt.target->var);
    if (moves_allocation(stmt)) read_subscripts(stmt.value, collector);
    if (!calls_routine(stmt)) return;
    reads.insert(stmt.written.begin(), stmt.written.end());
    if (const auto callee = summaries_.find(stmt.callee); callee != summaries_.end())
        add_globals(callee->second.effects.reads, reads);
}

void EffectAnalysis::add_changes(const Stmt& stmt, Effects& effects) const {
    if (stmt.target) write(stmt.target, effects);
    if (stmt.index) effects.writes.insert(stmt.index);
    if (stmt.tape) effects.writes.insert(stmt.tape);
    if (stmt.kind == Kind::Free) effects.writes.insert(stmt.target->var);
    if (moves_allocation(stmt)) write(stmt.value, effects);
    if (stmt.kind == Kind::Opaque) {
        effects.writes.insert(stmt.written.begin(), stmt.written.end());
        for (const Var& var : stmt.written)
            if (!var->links.empty() || (is_handle(var) && var->owner && stmt.written.contains(var->owner)))
                effects.rebinds.insert(var);
        for (const Expr& operand : stmt.arguments)
            if (handle_at(operand) && stmt.written.contains(operand->var) &&
                operand->var->storage == Storage::Pointer)
                effects.rebinds.insert(operand->var);
        effects.observable |= stmt.effect != Effect::None;
    }
    if (stmt.kind == Kind::Call) add_call(stmt, effects);
}

void EffectAnalysis::add_call(const Stmt& call, Effects& effects) const {
    if (call.runtime != Runtime::None) {
        for (const Var& var : written_by_service(call)) effects.writes.insert(var);
        effects.observable |= call.runtime != Runtime::CloseTape;
        return;
    }
    effects.writes.insert(call.written.begin(), call.written.end());
    const auto found = summaries_.find(call.callee);
    if (found == summaries_.end()) {
        // Made since construction: assume the worst of its arguments.
        for (const Expr& argument : call.arguments)
            if (argument->op == Op::Address) effects.writes.insert(argument->var);
        return;
    }
    const auto& [parameters, callee, bodiless] = found->second;
    effects.observable |= callee.observable;
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
        const Expr& argument = call.arguments[k];
        if (argument->op != Op::Address) continue;
        const bool declared = k < parameters.size();
        if (declared ? callee.writes.contains(parameters[k])
                     : bodiless == nullptr || may_write(*bodiless, k, argument->var))
            effects.writes.insert(argument->var);
        if (!declared || !callee.rebinds.contains(parameters[k])) continue;
        effects.rebinds.insert(argument->var);
        if (!argument->operands.empty()) effects.writes.insert(argument->var);
    }
    add_globals(callee.writes, effects.writes);
    add_globals(callee.rebinds, effects.rebinds);
}

} // namespace ebbtide::analysis
