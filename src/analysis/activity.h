// Which variables carry a derivative.
#pragma once

#include "analysis/effects.h"

#include <optional>

namespace ebbtide::analysis {

/// The parameters, globals and result through which derivatives enter and leave one routine.
struct ActivityContext {
    ir::VarSet inputs;
    ir::VarSet outputs;
    ir::VarSet frozen;  ///< Parameters that are absent, or are given a passive variable.
    bool stops = false; ///< In or below a passive routine: whatever is assigned has no derivative.
};

/// Besides reals, the sets hold the strings, files and messages that a value passes through. Those are
/// Objects, and have no shadows.
struct Activity {
    ir::VarSet varied; ///< Depends on an input.
    ir::VarSet useful; ///< An output depends on it.
    ir::VarSet active; ///< Both, and the outputs themselves: these get shadows.
};

/// Every one of `targets` may depend on every one of `sources`.
struct Flow {
    ir::VarSet sources;
    ir::VarSet targets;
};

/// A variable is active or not for the whole of its routine. Code without a body passes what it is given to
/// everything that it may write, and to later calls as far as analysis/unseen_code.h allows.
class ActivityAnalysis {
public:
    ActivityAnalysis(const ir::Program& program, const std::string& head, const EffectAnalysis& effects);

    Activity solve(const std::string& key, const ActivityContext& context) const;
    /// The context of a callee that has a body, or nothing if the call sets no active variable.
    std::optional<ActivityContext> context_of(const ir::Stmt& call, const ir::VarSet& active,
                                              bool stops) const;
    /// The same, with all that `varied` reaches in the callee as its inputs, and no outputs.
    ActivityContext inputs_of(const ir::Stmt& call, const ir::VarSet& varied) const;
    /// Whether the statement itself makes, or calls a routine that reaches, a call of MPI that must be
    /// derived although it may set no active variable.
    bool passes_messages(const ir::Stmt& stmt, const ir::VarSet& active) const;
    /// Of an Opaque statement, or a call of a routine that has no body.
    Flow unseen_flow(const ir::Stmt& stmt) const;
    /// The targets of each source in one statement, without those inside it.
    ir::VarMap<ir::VarSet> flows_of(const ir::Stmt& stmt) const;

private:
    struct Graph {
        ir::VarMap<ir::VarSet> to;
        ir::VarMap<ir::VarSet> from;
        void connect(const ir::VarSet& sources, const ir::VarSet& targets);
    };
    /// Of one routine. In its summary, each parameter or global has those that it reaches, and the result.
    struct Flows {
        Graph graph;
        ir::VarMap<ir::VarSet> summary;
    };
    enum Edges { AllEdges, BindingsOnly };
    /// What stands for the contents of files just before and after a statement.
    struct Moment {
        ir::Var before, after;
    };

    ir::Var mark_moments(const ir::Block& block, ir::Var now, bool in_loop);
    Graph graph_of(const ir::Routine& routine, Edges edges) const;
    void add_statement(const ir::Stmt& stmt, Edges edges, Graph& graph) const;
    void add_call(const ir::Stmt& call, Edges edges, Graph& graph) const;
    void add_message(const ir::Stmt& call, Edges edges, Graph& graph) const;
    void find_channels(const std::vector<std::string>& order);
    bool summarise(const std::string& key, Edges edges);

    const ir::Program& program_;
    const EffectAnalysis& effects_;
    ir::Var files_on_entry_, files_on_return_, messages_;
    ir::Var elsewhere_;                          ///< Other ranks' memory, which is both varied and useful.
    std::map<std::string, ir::VarSet> channels_; ///< That each routine reaches, with `elsewhere_` if it must.
    std::map<const ir::Stmt*, Moment> moments_;
    std::map<const ir::Routine*, ir::Var> last_moments_;
    std::map<std::pair<std::string, Edges>, Flows> flows_;
};

/// Whether it is an Opaque statement, or calls a routine that has no body, no rule and no Communication.
bool is_unseen(const ir::Program& program, const ir::Stmt& stmt);

/// Whether the user froze it, or a record that it is part of.
bool is_frozen(const ir::Var& var);

/// The real variables on which the expression has a derivative: not those that only steer or index.
ir::VarSet differentiable_reads(const ir::Expr& expr);

/// Whether a derivative passes from the operand of this node to its value.
bool passes_derivative(const ir::Expr& node, std::size_t operand);

} // namespace ebbtide::analysis
