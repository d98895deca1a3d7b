#include "analysis/activity.h"

#include "analysis/calls.h"
#include "analysis/messages.h"
#include "analysis/unseen_code.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>
#include <utility>

namespace ebbtide::analysis {
using namespace ir;
namespace {

void collect_differentiable(const Expr& expr, VarSet& found) {
    if (!is_real(expr->type)) return;
    if (expr->op == Op::Load || expr->op == Op::Address) found.insert(expr->var);
    for (std::size_t k = 0; k < expr->operands.size(); ++k)
        if (passes_derivative(expr, k)) collect_differentiable(expr->operands[k], found);
}

/// A number can also be written to a string or a library's object, and be read back.
bool can_carry(const Var& var) {
    return is_real(var->type) || (var->object && (var->object->form == ObjectType::Form::Character ||
                                                  var->object->form == ObjectType::Form::Other));
}

VarSet carriers_in(VarSet variables) {
    std::erase_if(variables, [](const Var& var) { return !can_carry(var); });
    return variables;
}

VarSet carried_by(const Expr& expr) {
    if (!expr) return {};
    if (expr->type == Type::Tape) return {expr->var};
    return expr->type == Type::Object ? carriers_in(variables_of(expr)) : differentiable_reads(expr);
}

bool is_address(const Expr& expr) { return expr && expr->op == Op::Address; }

/// Whether it is a service that moves values between tapes, or between a tape and an array.
bool fills_tapes(const Stmt& stmt) {
    return stmt.runtime != Runtime::None && stmt.runtime != Runtime::CloseTape &&
           std::ranges::count(info(stmt.runtime).parameters, Passing::Tape) > 0;
}

Var junction(const std::string& name, Scope scope) {
    return make_variable({.name = name, .type = Type::Object, .scope = scope});
}

VarSet reached_from(VarSet seen, const VarMap<VarSet>& edges, const VarSet& barriers = {}) {
    std::vector<Var> waiting(seen.begin(), seen.end());
    while (!waiting.empty()) {
        const auto next = edges.find(waiting.back());
        waiting.pop_back();
        if (next == edges.end()) continue;
        for (const Var& var : next->second)
            if (!barriers.contains(var) && seen.insert(var).second) waiting.push_back(var);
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

/// What the rule does not list counts as an input too, so that derivation sees it and warns.
Flow flow_by_rule(const Stmt& call, const Routine& callee, const Rule& rule) {
    Flow flow;
    for (const Var& var : variables_of(callee))
        if (var->scope == Scope::Global && is_real(var->type)) flow.sources.insert(var);
    for (int k = 0; k < static_cast<int>(call.arguments.size()); ++k) {
        if (rule.wrt.contains(k) || !rule.of.contains(k))
            flow.sources.merge(differentiable_reads(call.arguments[k]));
        if (rule.of.contains(k) && is_address(call.arguments[k])) flow.targets.insert(call.arguments[k]->var);
    }
    if (call.target && rule.of.contains(-1)) flow.targets.insert(call.target->var);
    return flow;
}

} // namespace

bool passes_derivative(const Expr& node, std::size_t operand) {
    if (node->op < Op::Convert || node->op >= Op::Floor || (node->op == Op::CopySign && operand == 1))
        return false;
    return is_real(node->type) && is_real(node->operands[operand]->type);
}

VarSet differentiable_reads(const Expr& expr) {
    VarSet found;
    if (expr) collect_differentiable(expr, found);
    return found;
}

bool is_frozen(const Var& var) { return var->is_passive || (var->owner && is_frozen(var->owner)); }

bool is_unseen(const Program& program, const Stmt& stmt) {
    if (!calls_routine(stmt)) return stmt.kind == Kind::Opaque;
    const Routine& callee = program.routines.at(stmt.callee);
    return !has_body(callee) && !callee.rule && !callee.communication;
}

void ActivityAnalysis::Graph::connect(const VarSet& sources, const VarSet& targets) {
    if (sources.size() > 2 && targets.size() > 2) {
        const VarSet hub{junction("hub", Scope::Local)};
        connect(sources, hub);
        return connect(hub, targets);
    }
    for (const Var& source : sources)
        for (const Var& target : targets) {
            if (is_frozen(source) || is_frozen(target)) continue;
            to[source].insert(target);
            from[target].insert(source);
        }
}

ActivityAnalysis::ActivityAnalysis(const Program& program, const std::string& head,
                                   const EffectAnalysis& effects)
    : program_(program), effects_(effects), files_on_entry_(junction("a file", Scope::Global)),
      files_on_return_(junction("a file", Scope::Global)), messages_(junction("a message", Scope::Global)),
      elsewhere_(junction("another rank's memory", Scope::Global)) {
    std::vector<std::string> order = callees_first(program, head);
    find_channels(order);
    std::erase_if(order, [&](const std::string& key) { return !has_body(program.routines.at(key)); });
    // In this order, only recursion makes a routine call one that has not been seen.
    std::set<std::string> seen;
    bool recursive = false;
    std::vector<Edges> kinds{AllEdges};
    for (const std::string& key : order) {
        const Routine& routine = program.routines.at(key);
        recursive |= any_stmt(routine.body, [&](const Stmt& stmt) {
            return calls_routine(stmt) && has_body(program.routines.at(stmt.callee)) &&
                   !seen.contains(stmt.callee);
        });
        seen.insert(key);
        if (routine.is_passive) kinds = {BindingsOnly, AllEdges};
        last_moments_[&routine] = mark_moments(routine.body, files_on_entry_, false);
    }
    for (const Edges edges : kinds)
        for (bool changed = true; changed;) {
            changed = false;
            for (const std::string& key : order) {
                flows_[{key, edges}].graph = graph_of(program.routines.at(key), edges);
                if (key != head || recursive) changed |= summarise(key, edges) && recursive;
            }
        }
}

void ActivityAnalysis::find_channels(const std::vector<std::string>& order) {
    for (const std::string& key : order)
        if (const auto& call = program_.routines.at(key).communication) {
            channels_[key] = call->channels;
            channels_[key].insert(call->neighbours.begin(), call->neighbours.end());
            if (call->is_always_derived) channels_[key].insert(elsewhere_);
        }
    for (bool grew = !channels_.empty(); std::exchange(grew, false);)
        for (const std::string& key : order)
            for_each_stmt(program_.routines.at(key).body, [&](const Stmt& stmt) {
                if (const auto inner = channels_.find(stmt.callee); inner != channels_.end())
                    for (const Var& channel : inner->second) grew |= channels_[key].insert(channel).second;
            });
}

bool ActivityAnalysis::passes_messages(const Stmt& stmt, const VarSet& active) const {
    const auto reached = calls_routine(stmt) ? channels_.find(stmt.callee) : channels_.end();
    return reached != channels_.end() &&
           (reached->second.contains(elsewhere_) || intersects(reached->second, active));
}

/// A buffer with a derivative makes its channel active, since a receive must at least clear that derivative.
void ActivityAnalysis::add_message(const Stmt& call, Edges edges, Graph& graph) const {
    const Communication& communication = *communication_of(program_, call);
    const VarSet sent = edges == AllEdges ? sent_reals(call, communication) : VarSet{};
    const VarSet received = received_reals(call, communication);
    const bool is_remote = communication.role == Communication::Role::Remote;
    if (is_remote && edges != AllEdges) return;
    const VarSet channels = is_remote ? VarSet{elsewhere_} : communication.channels;
    if (channels.empty()) return graph.connect(sent, received);
    graph.connect(sent, channels);
    graph.connect(channels, received);
    if (!is_remote) graph.connect(received, channels);
    if (communication.role == Communication::Role::Message) graph.connect(sent, {messages_});
}

/// What is read from a file cannot depend on what is written to one afterwards.
Var ActivityAnalysis::mark_moments(const Block& block, Var now, bool in_loop) {
    for (const Stmt& stmt : block) {
        if (stmt.kind == Kind::Opaque || calls_routine(stmt) || is_loop(stmt)) {
            const Var next = in_loop ? now : junction("a file", Scope::Local);
            moments_[&stmt] = {now, next};
            now = next;
        }
        now = mark_moments(stmt.body, now, in_loop || is_loop(stmt));
        now = mark_moments(stmt.otherwise, now, in_loop);
    }
    return now;
}

Flow ActivityAnalysis::unseen_flow(const Stmt& stmt) const {
    const Moment& moment = moments_.at(&stmt);
    Flow flow;
    const auto use_files = [&] {
        flow.sources.insert(moment.before);
        flow.targets.insert(moment.after);
    };
    if (stmt.kind == Kind::Opaque) {
        flow.targets = carriers_in(stmt.written);
        for (const Expr& operand : stmt.arguments) flow.sources.merge(carried_by(operand));
        if (stmt.effect == Effect::External) use_files();
        return flow;
    }
    const Routine& callee = program_.routines.at(stmt.callee);
    bool fills_buffer = false;
    for (std::size_t k = 0; k < stmt.arguments.size(); ++k) {
        const Expr& argument = stmt.arguments[k];
        if (k >= callee.parameters.size() || callee.parameters[k]->intent != Intent::Out)
            flow.sources.merge(carried_by(argument));
        if (!is_address(argument) || !can_carry(argument->var) || !may_write(callee, k, argument->var))
            continue;
        flow.targets.insert(argument->var);
        fills_buffer |= is_array(argument->var);
    }
    if (stmt.target && can_carry(stmt.target->var)) flow.targets.insert(stmt.target->var);
    if (reaches_globals(callee) && !callee.is_passive) {
        const Effects& effects = effects_.of_routine(stmt.callee);
        for (const Var& var : effects.reads)
            if (var->scope == Scope::Global && is_real(var->type)) flow.sources.insert(var);
        for (const Var& var : effects.writes)
            if (var->scope == Scope::Global && is_real(var->type)) flow.targets.insert(var);
    }
    const Memory memory = memory_of(callee);
    if (memory == Memory::Files || memory == Memory::Unknown) use_files();
    if (memory == Memory::Messages || memory == Memory::Unknown) flow.targets.insert(messages_);
    if (memory == Memory::Messages || (memory == Memory::Unknown && fills_buffer))
        flow.sources.insert(messages_);
    return flow;
}

void ActivityAnalysis::add_statement(const Stmt& stmt, Edges edges, Graph& graph) const {
    if (stmt.kind == Kind::Bind) {
        const VarSet storage = carried_by(stmt.value);
        graph.connect(storage, {stmt.target->var});
        graph.connect({stmt.target->var}, storage);
    }
    if (calls_routine(stmt)) add_call(stmt, edges, graph);
    if (edges == BindingsOnly) return;
    if (stmt.kind == Kind::Assign) graph.connect(carried_by(stmt.value), {stmt.target->var});
    if (stmt.kind == Kind::Opaque) {
        const Flow flow = unseen_flow(stmt);
        graph.connect(flow.sources, flow.targets);
    }
    if (const auto moment = moments_.find(&stmt); moment != moments_.end())
        graph.connect({moment->second.before}, {moment->second.after});
}

VarMap<VarSet> ActivityAnalysis::flows_of(const Stmt& stmt) const {
    Graph graph;
    add_statement(stmt, AllEdges, graph);
    return std::move(graph.to);
}

ActivityAnalysis::Graph ActivityAnalysis::graph_of(const Routine& routine, Edges edges) const {
    Graph graph;
    const VarSet checkpoints{junction("checkpoints", Scope::Local)};
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        add_statement(stmt, edges, graph);
        if (stmt.tape) {
            const Expr& saved = stmt.kind == Kind::Push ? stmt.value : stmt.target;
            const bool is_handle = saved->op == Op::Address;
            if (stmt.kind == Kind::Push || is_handle) graph.connect(differentiable_reads(saved), {stmt.tape});
            if (stmt.kind == Kind::Pop || is_handle) graph.connect({stmt.tape}, differentiable_reads(saved));
        }
        if (!fills_tapes(stmt)) return;
        for (const Expr& argument : stmt.arguments) {
            if (!is_address(argument)) continue;
            graph.connect(carried_by(argument), checkpoints);
            graph.connect(checkpoints, carried_by(argument));
        }
    });
    if (edges == AllEdges) graph.connect({last_moments_.at(&routine)}, {files_on_return_});
    return graph;
}

void ActivityAnalysis::add_call(const Stmt& call, Edges edges, Graph& graph) const {
    const Routine& callee = program_.routines.at(call.callee);
    if (callee.communication) return add_message(call, edges, graph);
    if (callee.is_passive) edges = BindingsOnly;
    if (callee.rule || !has_body(callee)) {
        if (edges == BindingsOnly) return;
        const Flow flow = callee.rule ? flow_by_rule(call, callee, *callee.rule) : unseen_flow(call);
        return graph.connect(flow.sources, flow.targets);
    }
    const Moment& moment = moments_.at(&call);
    // Arguments beyond the declared ones, as a variadic routine takes them.
    for (std::size_t k = callee.parameters.size(); edges == AllEdges && k < call.arguments.size(); ++k) {
        const VarSet passed = differentiable_reads(call.arguments[k]);
        graph.connect(passed, {moment.after});
        if (is_address(call.arguments[k])) graph.connect({moment.after}, passed);
    }
    const auto flows = flows_.find({call.callee, edges});
    if (flows == flows_.end()) return;
    const VarMap<Expr> actuals = actuals_of(call, callee);
    const auto in_caller = [&](const Var& var, bool as_target) {
        if (var == files_on_entry_) return VarSet{moment.before};
        if (var == files_on_return_) return VarSet{moment.after};
        if (var->scope == Scope::Global) return VarSet{var};
        const auto actual = actuals.find(var);
        if (actual == actuals.end() || (as_target && !is_address(actual->second))) return VarSet{};
        return carried_by(actual->second);
    };
    for (const auto& [source, reached] : flows->second.summary) {
        VarSet targets;
        for (const Var& target : reached) targets.merge(in_caller(target, true));
        graph.connect(in_caller(source, false), targets);
    }
}

bool ActivityAnalysis::summarise(const std::string& key, Edges edges) {
    const Var& result = program_.routines.at(key).result;
    Flows& flows = flows_.at({key, edges});
    VarMap<VarSet> summary;
    for (const auto& [source, targets] : flows.graph.to) {
        const bool returned_pointer = source == result && is_array(source);
        if (source->scope != Scope::Parameter && source->scope != Scope::Global && !returned_pointer)
            continue;
        for (const Var& var : reached_from({source}, flows.graph.to))
            if (var != source && (var == result || var->scope == Scope::Global ||
                                  (var->scope == Scope::Parameter && var->storage != Storage::Value)))
                summary[source].insert(var);
    }
    const bool changed = summary != flows.summary;
    flows.summary = std::move(summary);
    return changed;
}

Activity ActivityAnalysis::solve(const std::string& key, const ActivityContext& given) const {
    ActivityContext context = given;
    if (const auto reached = channels_.find(key);
        reached != channels_.end() && reached->second.contains(elsewhere_))
        for (VarSet* ends : {&context.inputs, &context.outputs}) ends->insert(elsewhere_);
    const Graph& graph = flows_.at({key, context.stops ? BindingsOnly : AllEdges}).graph;
    Activity activity{reached_from(context.inputs, graph.to, context.frozen),
                      reached_from(context.outputs, graph.from, context.frozen),
                      {}};
    // An output has a shadow even if nothing varies it, and whatever shares its storage needs one too.
    VarSet sources = context.inputs;
    sources.insert(context.outputs.begin(), context.outputs.end());
    for (const Var& var : reached_from(sources, graph.to, context.frozen))
        if (activity.useful.contains(var)) activity.active.insert(var);
    return activity;
}

ActivityContext ActivityAnalysis::inputs_of(const Stmt& call, const VarSet& varied) const {
    const Routine& callee = program_.routines.at(call.callee);
    ActivityContext context;
    for (const auto& [var, actual] : actuals_of(call, callee)) {
        if (var == callee.result) continue;
        if (!actual || actual->op == Op::Absent || (is_address(actual) && is_frozen(actual->var)))
            context.frozen.insert(var);
        else if (intersects(carried_by(actual), varied) && !is_frozen(var))
            context.inputs.insert(var);
    }
    // The callee may leave some of what it sets as it was.
    const Effects& summary = effects_.of_routine(call.callee);
    for (const VarSet* named : {&summary.reads, &summary.writes, &summary.rebinds})
        for (const Var& var : *named)
            if (var->scope == Scope::Global && varied.contains(var)) context.inputs.insert(var);
    // A copy of a call may stand at any moment.
    const auto follows_files = [&](const auto& entry) { return varied.contains(entry.second.before); };
    const auto own = moments_.find(&call);
    if (own == moments_.end() ? std::ranges::any_of(moments_, follows_files) : follows_files(*own))
        context.inputs.insert(files_on_entry_);
    if (varied.contains(messages_)) context.inputs.insert(messages_);
    if (const auto reached = channels_.find(call.callee); reached != channels_.end())
        for (const Var& channel : reached->second)
            if (varied.contains(channel)) context.inputs.insert(channel);
    return context;
}

std::optional<ActivityContext> ActivityAnalysis::context_of(const Stmt& call, const VarSet& active,
                                                            bool stops) const {
    const Effects own = effects_.of(call);
    if (!intersects(own.writes, active) && !intersects(own.rebinds, active) && !passes_messages(call, active))
        return std::nullopt;
    const Routine& callee = program_.routines.at(call.callee);
    const Effects& summary = effects_.of_routine(call.callee);
    ActivityContext context = inputs_of(call, active);
    context.stops = stops || callee.is_passive;
    const VarMap<Expr> actuals = actuals_of(call, callee);
    for (const Var& var : context.inputs)
        if ((summary.writes.contains(var) || summary.rebinds.contains(var)) &&
            (var->scope == Scope::Global || is_address(actuals.at(var))))
            context.outputs.insert(var);
    if (const auto reached = channels_.find(call.callee); reached != channels_.end())
        for (const Var& channel : reached->second)
            if (active.contains(channel)) context.outputs.insert(channel);
    if (callee.result && call.target && active.contains(call.target->var))
        context.outputs.insert(callee.result);
    return context;
}

} // namespace ebbtide::analysis
