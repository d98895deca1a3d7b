#include "transform/derive/derivation.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/text.h"
#include "ir/walk.h"

#include <algorithm>
#include <tuple>

namespace ebbtide::transform {
using namespace ir;
using analysis::ActivityContext;
namespace {

std::string in_quotes(const std::string& name) { return "'" + name + "'"; }

auto place_of(const Diagnostic& error) {
    const Position& at = error.position;
    return std::tuple(at.file ? *at.file : std::string(), at.line, at.column, error.cause);
}

/// Fortran lets a caller pass anything through an implicit interface.
bool arguments_fit(const Stmt& call, const Routine& callee) {
    if (call.arguments.size() != callee.parameters.size()) return false;
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
        const Expr& argument = call.arguments[k];
        const Var& parameter = callee.parameters[k];
        const bool has_elements = argument->op == Op::Address && is_array(argument->var);
        if ((is_real(argument->type) || is_real(parameter->type)) && argument->type != parameter->type)
            return false;
        if (is_array(parameter) ? !has_elements && is_real(parameter->type)
                                : has_elements && argument->operands.empty())
            return false;
    }
    return true;
}

} // namespace

VarSet Derivation::active_variables(const std::string& key, const ActivityContext& context) {
    const Routine& routine = program.routines.at(key);
    VarSet active = activity.solve(key, context).active;
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (analysis::calls_routine(stmt)) return check_call(stmt, active);
        for (const Var& var : stmt.written)
            if (active.contains(var))
                refuse(stmt.position,
                       in_quotes(var->name) +
                           " carries a derivative, but this statement sets it in a way that "
                           "cannot be differentiated",
                       "do input before the head is called; a routine that sets it needs its source, and "
                       "arguments that are numbers or arrays");
        if (!stmt.target || stmt.target->op != Op::Address || !active.contains(stmt.target->var)) return;
        const Var& handle = stmt.target->var;
        const bool moves_out = stmt.kind == Kind::Bind && stmt.value &&
                               handle->storage == Storage::Allocatable &&
                               stmt.value->var->scope != Scope::Local;
        if (handle->scope != Scope::Local || handle == routine.result || moves_out)
            refuse(stmt.position,
                   in_quotes(handle->name) +
                       " carries a derivative, and is allocated, freed or pointed elsewhere in a way that "
                       "outlives " +
                       in_quotes(routine.name),
                   "set it up before the head is called, or make it a local variable");
        else if (!is_array(handle) || (stmt.value && !is_array(stmt.value->var)))
            refuse(stmt.position, "a derivative cannot pass through a pointer to a scalar",
                   "use the variable itself, or an array of one element");
    });
    return active;
}

void Derivation::check_call(const Stmt& call, const VarSet& active) {
    if (!activity.context_of(call, active)) return;
    const Routine& callee = program.routines.at(call.callee);
    const std::string name = in_quotes(callee.name);
    if (callee.origin == Origin::External)
        refuse(
            call.position, name + " carries a derivative, but its source was not given",
            "add its file to the command; if it only reads its arguments, declare them const or intent(in)");
    else if (!callee.unsupported.empty())
        for (const Diagnostic& error : callee.unsupported) refuse(error.position, error.cause, error.remedy);

    else if (!arguments_fit(call, callee))
        refuse(call.position, "the arguments of this call do not match the parameters of " + name,
               "pass variables of the types and ranks that it declares");
    else if (intersects(effects.of(call).rebinds, active))
        refuse(call.position,
               name + " allocates, frees or redirects an array of its caller's that carries a derivative",
               "do that in the caller, or before the head is called");
}

std::optional<ActivityContext> Derivation::context_of(const Stmt& call, const VarSet& active) const {
    if (!analysis::calls_routine(call)) return std::nullopt;
    const Routine& callee = program.routines.at(call.callee);
    auto context = activity.context_of(call, active);
    if (!context || !analysis::has_body(callee) || !arguments_fit(call, callee) ||
        intersects(effects.of(call).rebinds, active))
        return std::nullopt;
    return context;
}

void Derivation::refuse(const Position& position, const std::string& cause, const std::string& remedy) {
    errors_.push_back({position, cause, remedy});
}

void Derivation::finish() const {
    if (errors_.empty()) return;
    std::vector<Diagnostic> errors = errors_;
    std::ranges::stable_sort(errors, {}, place_of);
    errors.erase(std::ranges::unique(errors, {}, place_of).begin(), errors.end());
    throw Refusal(std::move(errors));
}

std::string Derivation::reserve_key(const std::string& original_key, const std::string& suffix) {
    std::string key = original_key + suffix;
    for (int version = 2; program.routines.contains(key) || !reserved_.insert(key).second; ++version)
        key = original_key + suffix + std::to_string(version);
    return key;
}

std::string Derivation::add_helper(Routine routine, const std::string& original_key,
                                   const std::string& suffix, std::string reserved_key) {
    std::string key = std::move(reserved_key);
    routine.name += suffix;
    routine.origin = Origin::Generated;
    routine.is_private = true;
    routine.binds_to_c = false;
    std::vector<std::string>& versions = versions_[original_key + suffix];
    if (key.empty()) {
        for (const std::string& twin : versions)
            if (to_text(program.routines.at(twin)) == to_text(routine)) return twin;
        key = reserve_key(original_key, suffix);
    }
    VarMap<Var> renamed;
    program.routines.emplace(key, clone(routine, renamed));
    versions.push_back(key);
    return key;
}

std::vector<Var> globals_by_name(const ActivityContext& context, const Var& outside) {
    VarSet all = context.inputs;
    all.insert(context.outputs.begin(), context.outputs.end());
    std::vector<Var> globals;
    for (const Var& var : all)
        if (var->scope == Scope::Global && var != outside) globals.push_back(var);
    std::ranges::stable_sort(globals, {}, [](const Var& var) { return var->name; });
    return globals;
}

std::string specialisation(const std::string& key, const std::vector<const VarSet*>& sets) {
    std::string text = key;
    for (const VarSet* set : sets) {
        text += '/';
        for (const Var& var : *set) text += std::to_string(var->id) + ',';
    }
    return text;
}

} // namespace ebbtide::transform
