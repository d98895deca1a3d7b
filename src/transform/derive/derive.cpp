#include "transform/derive/derive.h"

#include "analysis/calls.h"
#include "analysis/unseen_code.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/adjoint.h"
#include "transform/derive/boundary.h"
#include "transform/derive/broken_chains.h"
#include "transform/derive/hidden_globals.h"
#include "transform/derive/postpone_frees.h"
#include "transform/derive/protect.h"
#include "transform/derive/structures.h"
#include "transform/derive/tangent.h"
#include "transform/mpi/forms.h"
#include "transform/mpi/transfers.h"
#include "transform/prepare/dead_code.h"
#include "transform/records/back_pointers.h"
#include "transform/second_order/second_order.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// A routine with source is differentiated as usual in the mode for which it has no rule.
void drop_missing_rules(Program& program, Mode mode) {
    for (auto& [key, routine] : program.routines)
        if (routine.rule && analysis::has_body(routine) &&
            (mode == Mode::Tangent ? routine.rule->tangent : routine.rule->adjoint).empty())
            routine.rule.reset();
}

/// No analysis can tell which arrays these calls set.
void refuse_hidden_arrays(Derivation& derivation, const std::string& head) {
    const auto& routines = derivation.program.routines;
    std::set<std::string> seen{head};
    std::vector<std::string> waiting{head};
    while (!waiting.empty()) {
        const Routine& caller = routines.at(waiting.back());
        waiting.pop_back();
        for_each_stmt(caller.body, [&](const Stmt& stmt) {
            if (!analysis::calls_routine(stmt)) return;
            const Routine& callee = routines.at(stmt.callee);
            if (callee.is_passive || callee.rule) return;
            if (seen.insert(stmt.callee).second) waiting.push_back(stmt.callee);
            if (analysis::uses_earlier_arrays(callee))
                derivation.refuse(
                    stmt.position,
                    "'" + callee.name + "' sets the arrays of its plan, which may carry a derivative",
                    "give the routine that calls it a rule (docs/rules.md); if they carry none, pass "
                    "--passive " +
                        callee.name);
        });
    }
}

/// What the caller of the head's derivative may not count on.
VarSet scratch_parameters(const Request& request, const Boundary& boundary, const Shadows& shadows,
                          const Routine& original) {
    VarSet scratch;
    if (request.mode == Mode::Tangent) return scratch;
    for (const Var& parameter : original.parameters) {
        if (!request.keep_value && shadows.is_active(parameter) && !boundary.moves(parameter) &&
            !boundary.restores(parameter))
            scratch.insert(parameter);
        if (!request.of.contains(parameter) || request.wrt.contains(parameter)) continue;
        if (const Var seed = boundary.shadow_in_place(parameter)) scratch.insert(seed);
    }
    return scratch;
}

struct Protection {
    Var var;
    JournalMode mode;
    enum { Always, IfWritten, IfRead } when = Always;
};

/// Inputs come back as they were, an adjoint is added to, and a tangent is overwritten.
std::vector<Protection> plan_protection(const Request& request, const Boundary& boundary,
                                        const Shadows& shadows, const VarSet& overwritten) {
    std::vector<Protection> plan;
    const bool tangent = request.mode == Mode::Tangent;
    for (const Var& var : request.wrt) {
        if ((var->scope == Scope::Parameter && var->storage == Storage::Value) ||
            !has_alias_in(overwritten, var))
            continue;
        // It may share a class with what is written, but cannot be written itself.
        if (var->intent == Intent::In && var->storage == Storage::Reference && var->links.empty()) continue;
        const Var shadow = boundary.shadow_in_place(var);
        const bool input_only = !request.of.contains(var);
        if (!boundary.restores(var) && (tangent ? input_only : !request.keep_value))
            plan.push_back({var, JournalMode::Restore, Protection::IfWritten});
        if (input_only && shadow && shadows.is_active(var))
            plan.push_back({shadow, tangent ? JournalMode::Restore : JournalMode::SetAside});
    }
    for (const Var& var : request.of) {
        if (!tangent || !is_array(var) || request.wrt.contains(var)) continue;
        if (const Var shadow = boundary.shadow_in_place(var))
            plan.push_back(
                {shadow, JournalMode::Clear,
                 can_measure(var, shadows.plan().language) ? Protection::Always : Protection::IfRead});
    }
    return plan;
}

void protect_arguments(Program& program, const std::string& key, const std::vector<Protection>& plan) {
    if (plan.empty()) return;
    Routine& derived = program.routines.at(key);
    const analysis::Effects effects = analysis::EffectAnalysis(program).of(derived.body);
    std::vector<Diagnostic> errors;
    for (const auto& [var, mode, when] : plan) {
        if (when != Protection::Always &&
            !has_alias_in(when == Protection::IfRead ? effects.reads : effects.writes, var))
            continue;
        try {
            protect(program, derived, var, mode);
        } catch (const Refusal& refusal) {
            errors.insert(errors.end(), refusal.errors.begin(), refusal.errors.end());
        }
    }
    if (!errors.empty()) throw Refusal(std::move(errors));
}

} // namespace

void add_warning(std::vector<Diagnostic>& warnings, const Diagnostic& warning) {
    const auto is_twin = [&](const Diagnostic& other) {
        return other.cause == warning.cause && other.position.line == warning.position.line;
    };
    if (std::ranges::none_of(warnings, is_twin)) warnings.push_back(warning);
}

std::string derive(Program& program, const Request& request, std::vector<Diagnostic>& warnings,
                   std::set<std::string>* stranded) {
    const Routine& original = program.routines.at(request.head);
    if (!original.unsupported.empty()) throw Refusal(original.unsupported);
    const std::string suffix =
        std::string(request.mode == Mode::Tangent ? "_d" : "_b") + (request.directions > 1 ? "v" : "");

    drop_missing_rules(program, request.mode);
    const VarMap<Routine> homes = find_homes(program, original);
    const bool has_budget = request.mode == Mode::Adjoint && request.memory != 0;
    Block cleanup = has_budget ? postpone_frees(program, request) : Block{};
    if (request.mode == Mode::Adjoint) append(cleanup, postpone_closings(program, request));
    Derivation derivation(program, request.head, request.mode);
    derivation.memory = request.memory;
    if (const auto taken = program.routines.find(request.head + suffix);
        taken != program.routines.end() && taken->second.origin == Origin::User)
        derivation.refuse(taken->second.position,
                          "the name '" + taken->second.name + "' is needed for the derivative",
                          "leave this file out, or rename the routine");
    refuse_hidden_arrays(derivation, request.head);
    std::string key = derivation.reserve_key(request.head, suffix);
    Boundary boundary(derivation, request);
    Shadows shadows(derivation.plan_shadows(request.head, boundary.context(), true), request.mode);
    VarSet listed = request.wrt;
    listed.insert(request.of.begin(), request.of.end());
    refuse_back_pointers(original, listed, shadows.active(), derivation.effects.of(original.body).writes);
    warn_of_broken_chains(derivation, request);
    const auto derive_head = request.mode == Mode::Tangent ? derive_tangent : derive_adjoint;
    Routine derived = boundary.finish(derive_head(derivation, request, boundary.given(), shadows), shadows);
    derivation.finish();
    if (stranded != nullptr) *stranded = derivation.stranded;
    append(derived.body, std::move(cleanup));
    for (const Diagnostic& warning : derivation.warnings) add_warning(warnings, warning);

    make_generated(derived, suffix);
    derived.is_private = false;
    if (!original.binding.empty() && original.binds_to_c) derived.binding = original.binding + suffix;
    const VarSet scratch = scratch_parameters(request, boundary, shadows, original);
    const std::vector<Protection> protection =
        plan_protection(request, boundary, shadows, derivation.effects.of(original.body).writes);
    program.routines[key] = std::move(derived);
    pass_structures(program, key, boundary.structures());
    enclose_messages(program, key);
    mark_transfers(program, key);
    // Dead code goes first: an input that is no longer overwritten needs no copy.
    remove_dead_code(program, key, scratch);
    protect_arguments(program, key, protection);
    forget_transfers(program);
    move_to_homes(program, key, homes);
    move_members_last(program);
    return key;
}

} // namespace ebbtide::transform
