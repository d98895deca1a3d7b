#include "analysis/call_graph.h"

#include "analysis/calls.h"
#include "ir/communication.h"
#include "ir/cycles.h"
#include "ir/parallel.h"
#include "ir/walk.h"

#include <mutex>

namespace ebbtide::analysis {
using namespace ir;
namespace {

/// A routine with a rule counts as calling it.
CallGraph call_graph_of(const Program& program) {
    CallGraph graph;
    for (const auto& [key, routine] : program.routines) graph.try_emplace(graph.end(), key);
    for_each_in_parallel(graph, [&](auto& entry) {
        const Routine& routine = program.routines.at(entry.first);
        if (routine.rule) entry.second = {routine.rule->tangent, routine.rule->adjoint};
        for_each_stmt(routine.body, [&](const Stmt& stmt) {
            if (calls_routine(stmt)) entry.second.push_back(stmt.callee);
        });
    });
    return graph;
}

} // namespace

Keys routines_reaching(const Program& program, const std::function<bool(const Routine&)>& test) {
    Keys found;
    std::mutex adding;
    for_each_in_parallel(program.routines, [&](const auto& entry) {
        if (!test(entry.second)) return;
        const std::scoped_lock lock(adding);
        found.insert(entry.first);
    });
    if (found.empty()) return found;
    CallGraph callers;
    for (const auto& [key, callees] : call_graph_of(program))
        for (const std::string& callee : callees) callers[callee].push_back(key);
    for (std::vector<std::string> waiting(found.begin(), found.end()); !waiting.empty();) {
        const std::vector<std::string>& above = callers[waiting.back()];
        waiting.pop_back();
        for (const std::string& caller : above)
            if (found.insert(caller).second) waiting.push_back(caller);
    }
    return found;
}

Keys recursive_routines(const Program& program) { return keys_on_cycles(call_graph_of(program)); }

bool binds_pointers_itself(const Routine& routine) {
    if (routine.communication) return routine.communication->outlives_call;
    return !has_body(routine) ||
           any_stmt(routine.body, [](const Stmt& stmt) { return stmt.kind == Kind::Bind && stmt.value; });
}

CallFacts::CallFacts(const Program& program)
    : program_(program), recursive_(recursive_routines(program)),
      binders_(routines_reaching(program, binds_pointers_itself)) {
    for (const auto& [key, routine] : program.routines) known_.insert(known_.end(), key);
}

bool CallFacts::is_recursive(const std::string& key) const {
    return known_.contains(key) ? recursive_.contains(key) : analysis::is_recursive(program_, key);
}

bool CallFacts::may_bind_pointers(const std::string& key) const {
    return known_.contains(key) ? binders_.contains(key) : analysis::may_bind_pointers(program_, key);
}

} // namespace ebbtide::analysis
