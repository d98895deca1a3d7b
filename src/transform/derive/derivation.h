// What the derivatives of a head and of its callees share.
#pragma once

#include "analysis/activity.h"
#include "transform/derive/shadows.h"

namespace ebbtide::transform {

class Derivation {
public:
    /// Derived routines are added to `program`.
    Derivation(ir::Program& program, const std::string& head)
        : program(program), effects(program), activity(program, head, effects) {}

    /// The variables of the routine that get shadows. Notes every statement in it that cannot be derived.
    ir::VarSet active_variables(const std::string& key, const analysis::ActivityContext& context);
    /// The callee's context if the call carries a derivative and the callee can be derived.
    std::optional<analysis::ActivityContext> context_of(const ir::Stmt& call, const ir::VarSet& active) const;

    void refuse(const ir::Position& position, const std::string& cause, const std::string& remedy);
    /// Throws all that has been refused, in the order of the source.
    void finish() const;

    /// Adds a helper that shares no variable with `routine`, unless its twin is there. Returns its key: the
    /// reserved one, if that is not empty.
    std::string add_helper(ir::Routine routine, const std::string& original_key, const std::string& suffix,
                           std::string reserved_key);
    /// A key that no other routine will get, for one that is called before it is finished.
    std::string reserve_key(const std::string& original_key, const std::string& suffix);

    ir::Program& program;
    const analysis::EffectAnalysis effects;
    const analysis::ActivityAnalysis activity;

private:
    void check_call(const ir::Stmt& call, const ir::VarSet& active);
    std::vector<ir::Diagnostic> errors_;
    std::set<std::string> reserved_;
    std::map<std::string, std::vector<std::string>> versions_;
};

/// The globals through which a derivative enters or leaves, in the order of their trailing parameters.
std::vector<ir::Var> globals_by_name(const analysis::ActivityContext& context, const ir::Var& outside);

inline bool crosses(const analysis::ActivityContext& context, const ir::Var& var) {
    return context.inputs.contains(var) || context.outputs.contains(var);
}

/// Tells one specialisation of a routine from another.
std::string specialisation(const std::string& key, const std::vector<const ir::VarSet*>& sets);

} // namespace ebbtide::transform
