#include "analysis/calls.h"

#include "analysis/call_graph.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::analysis {
using namespace ir;
namespace {

void visit_callees(const Program& program, const std::string& key, std::set<std::string>& seen,
                   std::vector<std::string>& order) {
    const Routine& routine = program.routines.at(key);
    if (routine.rule)
        for (const std::string& derivative : {routine.rule->tangent, routine.rule->adjoint})
            if (program.routines.contains(derivative) && seen.insert(derivative).second) {
                visit_callees(program, derivative, seen, order);
                order.push_back(derivative);
            }
    for_each_stmt(routine.body, [&](const Stmt& stmt) {
        if (!calls_routine(stmt) || !program.routines.contains(stmt.callee) ||
            !seen.insert(stmt.callee).second)
            return;
        visit_callees(program, stmt.callee, seen, order);
        order.push_back(stmt.callee);
    });
}

} // namespace

std::vector<std::string> callees_first(const Program& program, const std::string& root) {
    std::set<std::string> seen{root};
    std::vector<std::string> order;
    visit_callees(program, root, seen, order);
    order.push_back(root);
    return order;
}

std::vector<std::string> callees_first(const Program& program) {
    std::set<std::string> seen;
    std::vector<std::string> order;
    for (const auto& [key, routine] : program.routines) {
        if (!seen.insert(key).second) continue;
        visit_callees(program, key, seen, order);
        order.push_back(key);
    }
    return order;
}

bool is_recursive(const Program& program, const std::string& key) {
    std::set<std::string> seen;
    std::vector<std::string> order;
    visit_callees(program, key, seen, order);
    return seen.contains(key);
}

bool may_bind_pointers(const Program& program, const std::string& key) {
    return std::ranges::any_of(callees_first(program, key), [&](const std::string& reached) {
        return binds_pointers_itself(program.routines.at(reached));
    });
}

} // namespace ebbtide::analysis
