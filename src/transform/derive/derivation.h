// What the derivatives of a head and of its callees share.
#pragma once

#include "analysis/activity.h"
#include "analysis/call_graph.h"
#include "transform/derive/pointees.h"
#include "transform/derive/shadows.h"

namespace ebbtide::transform {

/// What a routine is specialised by.
struct Context : analysis::ActivityContext {
    ir::VarSet held; ///< See ShadowPlan::held.
};

class Replays;

class Derivation {
public:
    /// Derived routines are added to `program`.
    Derivation(ir::Program& program, const std::string& head, Mode mode)
        : program(program), effects(program), activity(program, head, effects), calls(program),
          pointees(find_pointees(program, head)), mode(mode) {}

    /// Notes every statement in the routine that cannot be derived.
    ShadowPlan plan_shadows(const std::string& key, const Context& context, bool is_head);
    /// The callee's context if the call carries a derivative and the callee is to be derived.
    std::optional<Context> context_of(const ir::Stmt& call, const Shadows& shadows) const;
    /// The callee's rule, if the call carries a derivative by one.
    const ir::Rule* rule_for(const ir::Stmt& call, const Shadows& shadows) const;
    /// The active places that a statement which is not derived overwrites with passive values.
    std::vector<ir::Expr> cleared_by(const ir::Stmt& stmt, const ShadowPlan& plan) const;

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
    const analysis::CallFacts calls;

    const std::map<std::string, Pointees> pointees;
    const Mode mode;
    std::int64_t memory = 0; ///< See Request.
    std::vector<ir::Diagnostic> warnings;
    std::set<std::string> stranded;   ///< See derive.
    std::shared_ptr<Replays> replays; ///< See Replays::of.

private:
    void check_call(const ir::Stmt& call, const ShadowPlan& plan);
    void check_rule(const ir::Stmt& call, const ShadowPlan& plan);
    void check_unseen(const ir::Stmt& stmt, const ir::VarSet& still_passive, const ir::VarSet& allocated,
                      ShadowPlan& plan);
    void check_binding(const ir::Stmt& stmt, const ir::Routine& routine, const ShadowPlan& plan);
    void refuse_unseen(const ir::Stmt& stmt, const ir::Var& var);

    std::vector<ir::Diagnostic> errors_;
    std::set<std::string> reserved_;
    std::map<std::string, std::vector<std::string>> versions_;
};

/// Turns a copy of the user's routine into one of its derivatives.
void make_generated(ir::Routine& routine, const std::string& suffix);

/// The globals through which a derivative enters or leaves, in the order of their trailing parameters.
std::vector<ir::Var> globals_by_name(const analysis::ActivityContext& context);

bool crosses(const analysis::ActivityContext& context, const ir::Var& var);

/// Tells one specialisation of a routine from another.
std::string specialisation(const std::string& key, const Context& context,
                           std::vector<const ir::VarSet*> more = {});

/// The head's derivative, before its signature is settled and its caller's arrays get their shadows.
struct DerivedHead {
    ir::Routine routine;             ///< Its body is the tangent, or the forward sweep.
    ir::Block reverse;               ///< The reverse sweep.
    ir::VarMap<ir::Var> derivatives; ///< The parameter for each variable of the context.
};

} // namespace ebbtide::transform
