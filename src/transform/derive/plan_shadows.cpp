// Decides, for one routine, where its shadows live and how each call is derived, and refuses what cannot be.
#include "analysis/calls.h"
#include "analysis/messages.h"
#include "analysis/unseen_code.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/accounts/accounts.h"
#include "transform/derive/derivation.h"
#include "transform/derive/messages.h"
#include "transform/derive/steady/hint.h"
#include "transform/mpi/operations.h"
#include "transform/rules/skeleton.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::ActivityContext;
namespace {

/// Fortran lets a caller pass anything through an implicit interface.
bool arguments_fit(const Stmt& call, const Routine& callee) {
    if (call.arguments.size() != callee.parameters.size()) return false;
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
        const Expr& argument = call.arguments[k];
        const Var& parameter = callee.parameters[k];
        if (!argument || argument->op == Op::Absent || parameter->owner) continue;
        const bool has_elements = argument->op == Op::Address && is_array(argument->var);
        if ((is_real(argument->type) || is_real(parameter->type)) && argument->type != parameter->type)
            return false;
        if (is_array(parameter) ? !has_elements && is_real(parameter->type)
                                : has_elements && argument->operands.empty())
            return false;
    }
    return true;
}

bool is_active(const ShadowPlan& plan, const Var& var) {
    return is_real(var->type) && plan.active.contains(var);
}

bool is_address(const Expr& expr) { return expr && expr->op == Op::Address; }

bool sets_active_output(const Stmt& call, const Rule& rule, const ShadowPlan& plan) {
    return std::ranges::any_of(rule.of, [&](int k) {
        if (k < 0) return call.target && is_active(plan, call.target->var);
        return k < std::ssize(call.arguments) && is_address(call.arguments[k]) &&
               is_active(plan, call.arguments[k]->var);
    });
}

void place_shadows(const Routine& routine, const Context& context, const Pointees& pointees, bool is_split,
                   ShadowPlan& plan) {
    for (const Var& var : plan.active) {
        if (!is_real(var->type)) continue;
        // The argument may be an expression, whose adjoint exists only while the reverse half runs.
        const bool is_copy =
            var->scope == Scope::Parameter && !is_array(var) && !context.outputs.contains(var);
        const bool must_outlive =
            is_split && (is_own(var) || is_copy) && !is_handle(var) && pointees.elements.contains(var);
        const bool is_pinned =
            pointees.handles.contains(var) && (var != routine.result || !crosses(context, var));
        if (is_pinned || (must_outlive && !is_array(var))) plan.boxed.insert(var);
        if (must_outlive || (is_own(var) && (is_pinned || (!is_handle(var) && !var->links.empty()))))
            plan.pooled.insert(var);
    }
}

} // namespace

ShadowPlan Derivation::plan_shadows(const std::string& key, const Context& context, bool is_head) {
    const Routine& routine = program.routines.at(key);
    ShadowPlan plan{.language = routine.language,
                    .active = activity.solve(key, context).active,
                    .stops = context.stops,
                    .held = context.held,
                    .rebound = effects.of_routine(key).rebinds,
                    .pointed_at = pointees.at(key).elements};
    place_shadows(routine, context, pointees.at(key), mode == Mode::Adjoint && !is_head, plan);
    note_version(program, routine, activity, context, plan.active);
    if (!plan.stops) hint_at_steady_loops(*this, routine, plan.active);

    // What nothing has assigned yet has no derivative to lose.
    VarSet still_passive;
    VarSet allocated;
    for (const Var& var : plan.active)
        if (is_real(var->type) && (is_own(var) || is_head) && !context.inputs.contains(var))
            still_passive.insert(var);
    const auto forget = [&](const VarSet& written) {
        for (const Var& var : written) {
            still_passive.erase(var);
            if (var->alias_class != 0)
                std::erase_if(still_passive, [&](const Var& other) { return may_alias(var, other); });
        }
    };
    const auto note_writes = [&](const Stmt& stmt) {
        if (analysis::is_unseen(program, stmt) || (sets_handle(stmt) && stmt.kind != Kind::Bind)) return;
        analysis::Effects own;
        effects.add_own(stmt, own);
        forget(own.writes);
        forget(own.rebinds);
    };
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (is_loop(stmt) && !still_passive.empty()) for_each_stmt(stmt.body, note_writes);
        if (analysis::is_unseen(program, stmt))
            check_unseen(stmt, still_passive, allocated, plan);
        else if (analysis::communication_of(program, stmt) != nullptr)
            check_message(*this, stmt, plan);
        else if (analysis::calls_routine(stmt))
            check_call(stmt, plan);
        else if (sets_handle(stmt))
            check_binding(stmt, routine, plan);
        if (stmt.kind == Kind::Allocate) allocated.insert(stmt.target->var);
        if (!still_passive.empty()) note_writes(stmt);
    });
    return plan;
}

void Derivation::check_binding(const Stmt& stmt, const Routine& routine, const ShadowPlan& plan) {
    const Var& handle = stmt.target->var;
    if (is_address(stmt.value) && is_active(plan, handle) && !is_active(plan, stmt.value->var))
        refuse(stmt.position,
               in_quotes(handle->name) + " carries a derivative, and here points at " +
                   in_quotes(stmt.value->var->name) + ", which is passive",
               "make both passive, or neither");
    const bool is_copy = handle->scope == Scope::Parameter && !plan.rebound.contains(handle);
    if (is_active(plan, handle) && is_copy && stmt.kind != Kind::Free && stmt.target->operands.empty())
        refuse(stmt.position,
               in_quotes(handle->name) + " carries a derivative, and " + in_quotes(routine.name) +
                   " redirects its own copy of it",
               "copy it to a local pointer first");
}

std::vector<Expr> Derivation::cleared_by(const Stmt& stmt, const ShadowPlan& plan) const {
    std::vector<Expr> places;
    const auto add = [&](const Expr& place, bool is_one_element) {
        const Var& var = place->var;
        const bool is_whole = place->operands.empty() && has_known_extent(var, plan.language);
        if (is_active(plan, var) && (is_one_element ? place->operands.size() == var->shape.size() : is_whole))
            places.push_back(place);
    };
    if (stmt.kind == Kind::Opaque && plan.stops)
        for (const Var& var : stmt.written)
            if (!var->owner) add(address(var), false);
    if (!analysis::calls_routine(stmt)) return places;
    if (stmt.target && stmt.target->op == Op::Load) add(stmt.target, true);
    const Routine& callee = program.routines.at(stmt.callee);
    for (std::size_t k = 0; k < std::min(stmt.arguments.size(), callee.parameters.size()); ++k) {
        const Var& parameter = callee.parameters[k];
        const bool is_output = callee.rule && callee.rule->of.contains(static_cast<int>(k));
        // An explicit shape may cover only a part of the argument.
        if (is_address(stmt.arguments[k]) && (parameter->intent == Intent::Out || is_output) &&
            (!is_array(parameter) || parameter->assumed_shape))
            add(stmt.arguments[k], !is_array(parameter));
    }
    return places;
}

void Derivation::check_unseen(const Stmt& stmt, const VarSet& still_passive, const VarSet& allocated,
                              ShadowPlan& plan) {
    const analysis::Flow flow = activity.unseen_flow(stmt);
    const bool is_passive =
        plan.stops || (stmt.kind == Kind::Call && program.routines.at(stmt.callee).is_passive);
    const bool is_fed = std::ranges::any_of(flow.sources, [&](const Var& var) {
        return plan.active.contains(var) && !still_passive.contains(var);
    });
    VarSet cleared;
    for (const Expr& place : cleared_by(stmt, plan)) cleared.insert(place->var);
    const VarSet rebound = effects.of(stmt).rebinds;
    for (const Var& var : flow.targets) {
        if (!is_active(plan, var)) continue;
        // Source text, or a Fortran routine of unknown interface, may set a handle that has no storage yet.
        const bool is_unset = (is_handle(var) || !var->links.empty()) && !allocated.contains(var);
        const bool may_be_set =
            is_passive ? stmt.target && stmt.target->op == Op::Address && stmt.target->var == var
                       : rebound.contains(var) ||
                             (is_unset && (stmt.kind == Kind::Opaque || plan.language == Language::Fortran));
        if (may_be_set ||
            !(is_passive || (!is_fed && (still_passive.contains(var) || cleared.contains(var)))))
            refuse_unseen(stmt, var);
        plan.start_at_zero.insert(var);
    }
}

void Derivation::refuse_unseen(const Stmt& stmt, const Var& var) {
    if (stmt.kind == Kind::Opaque)
        return refuse(stmt.position,
                      in_quotes(var->name) +
                          " carries a derivative, but this statement sets it in a way that cannot be "
                          "differentiated",
                      "do input before the head is called; give a routine that sets it its source or a rule; "
                      "or freeze it with --passive " +
                          var->name);
    const Routine& callee = program.routines.at(stmt.callee);
    for (const Diagnostic& error : callee.unsupported) refuse(error.position, error.cause, error.remedy);
    if (!callee.unsupported.empty()) return;
    const bool is_named = variables_of(stmt).contains(var);
    if (is_named && !mpi::operation_name(callee).empty() && !analysis::reaches_globals(callee))
        return refuse(
            stmt.position, in_quotes(callee.name) + " carries a derivative, but Ebbtide has no rule for it",
            "use a call that docs/mpi.md lists, or give the routine that calls it a rule (docs/rules.md)");
    refuse(
        stmt.position,
        in_quotes(callee.name) +
            (is_named ? " carries a derivative" : " may set a global that carries a derivative") +
            ", but its source was not given",
        "add its file to the command, or give it a rule (docs/rules.md); if it changes nothing that carries "
        "a derivative, pass --passive " +
            callee.name + " or mark the call DO-NOT-DIFF");
}

void Derivation::check_call(const Stmt& call, const ShadowPlan& plan) {
    const Routine& callee = program.routines.at(call.callee);
    const bool carries = callee.rule ? sets_active_output(call, *callee.rule, plan)
                                     : activity.context_of(call, plan.active, plan.stops).has_value();
    if (carries && !arguments_fit(call, callee))
        refuse(call.position,
               "the arguments of this call do not match the parameters of " + in_quotes(callee.name),
               "pass variables of the types and ranks that it declares");
    else if (callee.rule)
        check_rule(call, plan);
}

void Derivation::check_rule(const Stmt& call, const ShadowPlan& plan) {
    const Routine& callee = program.routines.at(call.callee);
    if (!callee.rule) return;
    const Rule& rule = *callee.rule;
    const std::string name = in_quotes(callee.name);
    const bool carries = sets_active_output(call, rule, plan);
    if (carries && (plan.stops || callee.is_passive)) {
        if (std::ssize(cleared_by(call, plan)) < std::ssize(rule.of))
            refuse(call.position, name + " has a rule, and overwrites an active array in passive code",
                   "make that array passive instead");
        return;
    }
    if (carries && (mode == Mode::Tangent ? rule.tangent : rule.adjoint).empty())
        refuse(call.position,
               "the rule for " + name + " has no " + (mode == Mode::Tangent ? "tangent" : "adjoint") +
                   ", and its source was not given",
               "write this routine, and add its file to the command:\n" + skeleton_of(callee, rule, mode));

    const analysis::Effects& summary = effects.of_routine(call.callee);
    const auto check = [&](const Var& inner, const VarSet& given, bool in_wrt, bool in_of) {
        const bool is_written = analysis::has_body(callee)
                                    ? summary.writes.contains(inner) || summary.rebinds.contains(inner)
                                    : inner->intent == Intent::Out || inner->intent == Intent::InOut;
        for (const Var& var : given) {
            if (!is_active(plan, var)) continue;
            if ((is_written && !in_of) || summary.rebinds.contains(inner))
                refuse(call.position,
                       name + " changes " + in_quotes(var->name) +
                           ", which carries a derivative, but its rule does not cover that",
                       "pass it as an argument that the rule lists among its outputs, and allocate it "
                       "beforehand");
            else if (carries && !in_wrt && !in_of)
                warnings.push_back(
                    {call.position,
                     "the rule for " + name + " drops the derivative of " + in_quotes(var->name),
                     "list it among the rule's inputs, if the outputs depend on it"});
        }
    };
    for (int k = 0; k < std::min(std::ssize(call.arguments), std::ssize(callee.parameters)); ++k)
        check(callee.parameters[k], analysis::differentiable_reads(call.arguments[k]), rule.wrt.contains(k),
              rule.of.contains(k));
    for (const Var& var : variables_of(callee))
        if (var->scope == Scope::Global) check(var, {var}, false, false);
    // Below it, library routines are assumed to write every global, so only those that are named count.
    for_each_stmt(callee.body, [&](const Stmt& inner) {
        if (!analysis::calls_routine(inner)) return;
        for (const std::string& key : analysis::callees_first(program, inner.callee))
            for (const Var& var : variables_of(program.routines.at(key)))
                if (var->scope == Scope::Global) check(var, {var}, false, false);
    });
}

const Rule* Derivation::rule_for(const Stmt& call, const Shadows& shadows) const {
    if (!analysis::calls_routine(call)) return nullptr;
    const Routine& callee = program.routines.at(call.callee);
    if (!callee.rule || callee.is_passive || shadows.plan().stops) return nullptr;
    const Rule& rule = *callee.rule;
    const bool is_usable = !(mode == Mode::Tangent ? rule.tangent : rule.adjoint).empty();
    return is_usable && sets_active_output(call, rule, shadows.plan()) && arguments_fit(call, callee)
               ? &rule
               : nullptr;
}

std::optional<Context> Derivation::context_of(const Stmt& call, const Shadows& shadows) const {
    if (!analysis::calls_routine(call)) return std::nullopt;
    const Routine& callee = program.routines.at(call.callee);
    if (!analysis::has_body(callee) || callee.rule || !arguments_fit(call, callee)) return std::nullopt;
    const ShadowPlan& plan = shadows.plan();
    std::optional<ActivityContext> activity_context = activity.context_of(call, plan.active, plan.stops);
    if (!activity_context) return std::nullopt;
    Context context{std::move(*activity_context)};
    for (const Var& var : context.inputs)
        if (var->scope == Scope::Global && plan.held.contains(var)) context.held.insert(var);
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
        const Expr& argument = call.arguments[k];
        const Var& parameter = callee.parameters[k];
        if (!is_address(argument) || !context.inputs.contains(parameter)) continue;
        // A pointer to a scalar may outlast the call, so it must reach the caller's own shadow.
        if (!is_array(parameter) && pointees.at(call.callee).elements.contains(parameter))
            context.outputs.insert(parameter);
        const bool is_held = is_own(argument->var) || plan.held.contains(argument->var);
        if (is_held && (is_handle(parameter) ? handle_at(argument) || plan.language == Language::C
                                             : !parameter->links.empty()))
            context.held.insert(parameter);
    }
    return context;
}

} // namespace ebbtide::transform
