#include "transform/derive/derive.h"

#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/adjoint.h"
#include "transform/derive/protect.h"
#include "transform/derive/tangent.h"
#include "transform/derive/work_shadows.h"
#include "transform/prepare/dead_code.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

void warn_of_broken_chains(const Derivation& derivation, const Request& request,
                           std::vector<Diagnostic>& warnings) {
    const analysis::Activity activity = derivation.activity.solve(request.head, {request.wrt, request.of});
    const Position& head = derivation.program.routines.at(request.head).position;
    for (const Var& var : request.wrt)
        if (!activity.useful.contains(var))
            warnings.push_back(
                {head, "no output depends smoothly on '" + var->name + "', so its derivative is zero",
                 "it is unused, or reaches them only through tests, subscripts or rounding"});
    for (const Var& var : request.of)
        if (!activity.varied.contains(var))
            warnings.push_back({head,
                                "'" + var->name + "' depends smoothly on no input, so its derivative is zero",
                                "check --wrt and --of"});
}

bool has_alias_in(const VarSet& variables, const Var& var) {
    return std::ranges::any_of(variables, [&](const Var& other) { return may_alias(other, var); });
}

/// What the caller of the head's derivative may not count on.
VarSet scratch_parameters(const Request& request, Shadows& shadows, const Routine& original) {
    VarSet scratch;
    if (request.mode == Mode::Tangent) return scratch;
    for (const Var& parameter : original.parameters) {
        if (!request.keep_value && shadows.is_active(parameter)) scratch.insert(parameter);
        if (request.of.contains(parameter) && !request.wrt.contains(parameter))
            scratch.insert(shadows.of(parameter));
    }
    return scratch;
}

/// Inputs come back as they were, an adjoint is added to, and a tangent is overwritten.
void protect_arguments(Program& program, const std::string& key, const Request& request, Shadows& shadows,
                       const VarSet& overwritten) {
    Routine& derived = program.routines.at(key);
    const analysis::Effects effects = analysis::EffectAnalysis(program).of(derived.body);
    const bool tangent = request.mode == Mode::Tangent;
    for (const Var& var : request.wrt) {
        if ((var->scope == Scope::Parameter && var->storage == Storage::Value) ||
            !has_alias_in(overwritten, var))
            continue;
        const bool input_only = !request.of.contains(var);
        if (has_alias_in(effects.writes, var) && (tangent ? input_only : !request.keep_value))
            protect(program, derived, var, JournalMode::Restore);
        if (input_only && shadows.is_active(var))
            protect(program, derived, shadows.of(var),
                    tangent ? JournalMode::Restore : JournalMode::SetAside);
    }
    for (const Var& var : request.of)
        if (tangent && is_array(var) && !request.wrt.contains(var) &&
            (has_known_extent(var, derived.language) || has_alias_in(effects.reads, shadows.of(var))))
            protect(program, derived, shadows.of(var), JournalMode::Clear);
}

} // namespace

std::string derive(Program& program, const Request& request, std::vector<Diagnostic>& warnings) {
    const Routine& original = program.routines.at(request.head);
    if (!original.unsupported.empty()) throw Refusal(original.unsupported);
    const std::string suffix = request.mode == Mode::Tangent ? "_d" : "_b";

    Derivation derivation(program, request.head);
    if (const auto taken = program.routines.find(request.head + suffix);
        taken != program.routines.end() && taken->second.origin == Origin::User)
        derivation.refuse(taken->second.position,
                          "the name '" + taken->second.name + "' is needed for the derivative",
                          "leave this file out, or rename the routine");
    std::string key = derivation.reserve_key(request.head, suffix);
    Shadows shadows(derivation.active_variables(request.head, {request.wrt, request.of}), request.mode);
    warn_of_broken_chains(derivation, request, warnings);
    Routine derived =
        (request.mode == Mode::Tangent ? derive_tangent : derive_adjoint)(derivation, request, shadows);
    add_work_shadows(derivation, request, shadows, derived);
    derivation.finish();

    derived.name += suffix;
    derived.origin = Origin::Generated;
    derived.is_private = false;
    const VarSet overwritten = derivation.effects.of(original.body).writes;
    const VarSet scratch = scratch_parameters(request, shadows, original);
    program.routines[key] = std::move(derived);
    // Dead code goes first: an input that is no longer overwritten needs no copy.
    remove_dead_code(program, key, scratch);
    protect_arguments(program, key, request, shadows, overwritten);
    return key;
}

} // namespace ebbtide::transform
