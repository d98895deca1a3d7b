#include "analysis/activity.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::analysis {
using namespace ir;
namespace {

void collect_differentiable(const Expr& expr, VarSet& found) {
    if (!is_real(expr->type)) return;
    if (expr->op == Op::Load || expr->op == Op::Address) found.insert(expr->var);
    for (std::size_t k = 0; k < expr->operands.size(); ++k)
        if (passes_derivative(expr, k)) collect_differentiable(expr->operands[k], found);
}

VarSet reals_in(VarSet variables) {
    std::erase_if(variables, [](const Var& var) { return !is_real(var->type); });
    return variables;
}

VarSet reached_from(VarSet seen, const VarMap<VarSet>& edges) {
    std::vector<Var> waiting(seen.begin(), seen.end());
    while (!waiting.empty()) {
        const auto next = edges.find(waiting.back());
        waiting.pop_back();
        if (next == edges.end()) continue;
        for (const Var& var : next->second)
            if (seen.insert(var).second) waiting.push_back(var);
    }
    return seen;
}

/// What the caller gives for each of the callee's parameters and for its result.
VarMap<Expr> actuals_of(const Stmt& call, const Routine& callee) {
    VarMap<Expr> actuals;
    for (std::size_t k = 0; k < std::min(call.arguments.size(), callee.parameters.size()); ++k)
        actuals[callee.parameters[k]] = call.arguments[k];
    if (callee.result && call.target) actuals[callee.result] = address(call.target->var);
    return actuals;
}

} // namespace

bool passes_derivative(const Expr& node, std::size_t operand) {
    if (node->op < Op::Convert || node->op >= Op::Floor || (node->op == Op::CopySign && operand == 1))
        return false;
    return is_real(node->type) && is_real(node->operands[operand]->type);
}

VarSet differentiable_reads(const Expr& expr) {
    VarSet found;
    collect_differentiable(expr, found);
    return found;
}

void ActivityAnalysis::Graph::connect(const VarSet& sources, const VarSet& targets) {
    for (const Var& source : sources)
        for (const Var& target : targets) {
            to[source].insert(target);
            from[target].insert(source);
        }
}

ActivityAnalysis::ActivityAnalysis(const Program& program, const std::string& head,
                                   const EffectAnalysis& effects)
    : program_(program), effects_(effects),
      outside_(make_variable({.name = "outside", .scope = Scope::Global})) {
    const std::vector<std::string> order = callees_first(program, head);
    bool recursive = false;
    for (const std::string& key : order) recursive |= is_recursive(program, key);
    for (bool changed = true; changed;) {
        changed = false;
        for (const std::string& key : order) {
            graphs_[key] = graph_of(program.routines.at(key), key);
            if (key != head || recursive) changed |= summarise(key) && recursive;
        }
    }
}

ActivityAnalysis::Graph ActivityAnalysis::graph_of(const Routine& routine, const std::string& key) const {
    Graph graph;
    if (!has_body(routine)) {
        VarSet targets = reals_in(effects_.of_routine(key).writes);
        if (routine.result && is_real(routine.result->type)) targets.insert(routine.result);
        graph.connect(reals_in(effects_.of_routine(key).reads), {outside_});
        graph.connect({outside_}, targets);
        return graph;
    }
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if ((stmt.kind == Kind::Assign || stmt.kind == Kind::Bind) && stmt.value) {
            const VarSet sources = differentiable_reads(stmt.value);
            graph.connect(sources, {stmt.target->var});
            if (stmt.kind == Kind::Bind) graph.connect({stmt.target->var}, sources);
        } else if (stmt.kind == Kind::Opaque) {
            VarSet sources = reals_in(effects_.of(stmt).reads);
            VarSet targets = reals_in(stmt.written);
            if (stmt.effect == Effect::External) {
                sources.insert(outside_);
                targets.insert(outside_);
            }
            graph.connect(sources, targets);
        } else if (calls_routine(stmt)) {
            add_call(stmt, graph);
        }
    });
    return graph;
}

void ActivityAnalysis::add_call(const Stmt& call, Graph& graph) const {
    const Routine& callee = program_.routines.at(call.callee);
    // Arguments beyond the declared ones, as an undeclared or variadic routine takes them.
    for (std::size_t k = callee.parameters.size(); k < call.arguments.size(); ++k) {
        const VarSet passed = differentiable_reads(call.arguments[k]);
        graph.connect(passed, {outside_});
        if (call.arguments[k]->op == Op::Address) graph.connect({outside_}, passed);
    }
    const auto summary = summaries_.find(call.callee);
    if (summary == summaries_.end()) return;
    const VarMap<Expr> actuals = actuals_of(call, callee);
    const auto in_caller = [&](const Var& var, bool as_target) {
        if (var->scope == Scope::Global) return VarSet{var};
        const auto actual = actuals.find(var);
        if (actual == actuals.end() || (as_target && actual->second->op != Op::Address)) return VarSet{};
        return differentiable_reads(actual->second);
    };
    for (const auto& [source, targets] : summary->second)
        for (const Var& target : targets) graph.connect(in_caller(source, false), in_caller(target, true));
}

bool ActivityAnalysis::summarise(const std::string& key) {
    const Var& result = program_.routines.at(key).result;
    const Graph& graph = graphs_.at(key);
    VarMap<VarSet> summary;
    for (const auto& [source, targets] : graph.to) {
        const bool returned_pointer = source == result && is_array(source);
        if (source->scope != Scope::Parameter && source->scope != Scope::Global && !returned_pointer)
            continue;
        for (const Var& var : reached_from({source}, graph.to))
            if (var == result || var->scope == Scope::Global ||
                (var->scope == Scope::Parameter && var->storage != Storage::Value))
                summary[source].insert(var);
    }
    const bool changed = summary != summaries_[key];
    summaries_[key] = std::move(summary);
    return changed;
}

Activity ActivityAnalysis::solve(const std::string& key, const ActivityContext& context) const {
    const Graph& graph = graphs_.at(key);
    Activity activity{reached_from(context.inputs, graph.to), reached_from(context.outputs, graph.from), {}};
    // An output has a shadow even if nothing varies it, and whatever shares its storage needs one too.
    VarSet sources = context.inputs;
    sources.insert(context.outputs.begin(), context.outputs.end());
    for (const Var& var : reached_from(sources, graph.to))
        if (activity.useful.contains(var)) activity.active.insert(var);
    return activity;
}

std::optional<ActivityContext> ActivityAnalysis::context_of(const Stmt& call, const VarSet& active) const {
    const Effects own = effects_.of(call);
    if (!intersects(own.writes, active) && !intersects(own.rebinds, active)) return std::nullopt;
    const Routine& callee = program_.routines.at(call.callee);
    const Effects& summary = effects_.of_routine(call.callee);
    ActivityContext context;
    for (const auto& [var, actual] : actuals_of(call, callee)) {
        if (!intersects(differentiable_reads(actual), active)) continue;
        if (var != callee.result) context.inputs.insert(var);
        if (var == callee.result || (actual->op == Op::Address && summary.writes.contains(var)))
            context.outputs.insert(var);
    }
    for (const Var& var : summary.reads)
        if (var->scope == Scope::Global && active.contains(var)) context.inputs.insert(var);
    for (const Var& var : summary.writes)
        if (var->scope == Scope::Global && active.contains(var)) {
            context.inputs.insert(var); // The callee may leave some of it as it was.
            context.outputs.insert(var);
        }
    if (active.contains(outside_)) context.inputs.insert(outside_);
    return context;
}

} // namespace ebbtide::analysis
