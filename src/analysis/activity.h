// Which variables carry a derivative.
#pragma once

#include "analysis/effects.h"

#include <optional>

namespace ebbtide::analysis {

/// The parameters, globals and result through which derivatives enter and leave one routine.
struct ActivityContext {
    ir::VarSet inputs;
    ir::VarSet outputs;
};

struct Activity {
    ir::VarSet varied; ///< Depends on an input.
    ir::VarSet useful; ///< An output depends on it.
    ir::VarSet active; ///< Both, and the outputs themselves: these get shadows.
};

/// A variable is active or not for the whole of its routine. Code without a body is taken to pass every
/// value that it is given to everything that it may write, now or in a later call.
class ActivityAnalysis {
public:
    ActivityAnalysis(const ir::Program& program, const std::string& head, const EffectAnalysis& effects);

    Activity solve(const std::string& key, const ActivityContext& context) const;
    /// The callee's context, or nothing if the call writes no active variable.
    std::optional<ActivityContext> context_of(const ir::Stmt& call, const ir::VarSet& active) const;
    /// Stands for files and the hidden state of libraries. It can be active, but has no shadow.
    const ir::Var& outside() const { return outside_; }

private:
    struct Graph {
        ir::VarMap<ir::VarSet> to;
        ir::VarMap<ir::VarSet> from;
        void connect(const ir::VarSet& sources, const ir::VarSet& targets);
    };
    Graph graph_of(const ir::Routine& routine, const std::string& key) const;
    void add_call(const ir::Stmt& call, Graph& graph) const;
    bool summarise(const std::string& key);

    const ir::Program& program_;
    const EffectAnalysis& effects_;
    ir::Var outside_;
    std::map<std::string, Graph> graphs_;
    /// For each parameter or global, those that its value may reach, and the result.
    std::map<std::string, ir::VarMap<ir::VarSet>> summaries_;
};

/// The real variables on which the expression has a derivative: not those that only steer or index.
ir::VarSet differentiable_reads(const ir::Expr& expr);

/// Whether a derivative passes from the operand of this node to its value.
bool passes_derivative(const ir::Expr& node, std::size_t operand);

} // namespace ebbtide::analysis
