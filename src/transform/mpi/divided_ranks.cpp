#include "transform/mpi/divided_ranks.h"

#include "analysis/call_graph.h"
#include "analysis/calls.h"
#include "analysis/messages.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/mpi/operations.h"

#include <algorithm>

namespace ebbtide::transform::mpi {
using namespace ir;
using analysis::reaches_communication;
namespace {

/// The position of a result, by the name of its call.
using Results = std::map<std::string, std::size_t>;

/// Whether one of `tested` is computed from such a result, without passing through a real.
bool depends_on(const Program& program, const VarSet& tested, const Results& results) {
    if (tested.empty()) return false;
    VarSet found;
    const auto is_found = [&](const Expr& expr) { return expr && intersects(variables_of(expr), found); };
    const auto add = [&](const Var& var) {
        if (var && !is_real(var->type)) found.insert(var);
    };
    const auto follow = [&](const Stmt& stmt) {
        if ((stmt.kind == Kind::Assign || stmt.kind == Kind::Bind) && is_found(stmt.value))
            add(stmt.target->var);
        const auto known =
            analysis::calls_routine(stmt) ? program.routines.find(stmt.callee) : program.routines.end();
        if (known == program.routines.end()) return;
        const Routine& callee = known->second;
        if (const auto result = results.find(operation_name(callee));
            result != results.end() && result->second < stmt.arguments.size())
            add(stmt.arguments[result->second]->var);
        if (!analysis::has_body(callee)) return;
        if (stmt.target && callee.result && found.contains(callee.result)) add(stmt.target->var);
        for (std::size_t k = 0; k < std::min(stmt.arguments.size(), callee.parameters.size()); ++k) {
            const Expr& given = stmt.arguments[k];
            const Var& parameter = callee.parameters[k];
            if (is_found(given)) add(parameter);
            if (given && parameter->intent == Intent::Out && found.contains(parameter)) add(given->var);
        }
    };
    for (std::size_t known = SIZE_MAX; known != found.size();) {
        known = found.size();
        for (const auto& [key, routine] : program.routines) for_each_stmt(routine.body, follow);
    }
    return intersects(tested, found);
}

class Branches {
public:
    Branches(const Program& program, const Routine& routine, const Stmt& loop)
        : program_(program), loop_(loop),
          callers_(analysis::routines_reaching(program, [&](const Routine& other) {
              return other.name == routine.name && other.container == routine.container;
          })) {
        reaches_communication(program, loop.body, [&](const Communication& call) {
            if (analysis::involves_other_ranks(call)) messages_.insert(&call);
            return false;
        });
        add(routine.body);
        for (const std::string& key : callers_) add(program.routines.at(key).body);
    }

    bool has_rival = false;
    VarSet around; ///< What is tested by the branches with the loop in one arm.
    VarSet before; ///< By those that may jump past it.

private:
    bool leads_to_loop(const Stmt& stmt) const {
        return &stmt == &loop_ || (analysis::calls_routine(stmt) && callers_.contains(stmt.callee)) ||
               leads_to_loop(stmt.body) || leads_to_loop(stmt.otherwise);
    }

    bool leads_to_loop(const Block& block) const {
        return std::ranges::any_of(block, [&](const Stmt& stmt) { return leads_to_loop(stmt); });
    }

    void add(const Block& block) {
        VarSet jumps;
        for (const Stmt& stmt : block) {
            if (!leads_to_loop(stmt)) {
                if (stmt.kind == Kind::If && any_stmt(stmt.body, is_jump))
                    jumps.merge(variables_of(stmt.value));
                continue;
            }
            before.merge(jumps);
            if (stmt.kind == Kind::If) add_arms(stmt);
            add(stmt.body);
            add(stmt.otherwise);
        }
    }

    void add_arms(const Stmt& branch) {
        const Block& other = leads_to_loop(branch.body) ? branch.otherwise : branch.body;
        if (leads_to_loop(other)) return;
        around.merge(variables_of(branch.value));
        // Two methods that share an exchange are chosen alike on all ranks, unless the test says otherwise.
        has_rival |= reaches_communication(program_, other, analysis::involves_other_ranks) &&
                     !reaches_communication(program_, other, [&](const Communication& call) {
                         return messages_.contains(&call);
                     });
    }

    const Program& program_;
    const Stmt& loop_;
    analysis::Keys callers_;
    std::set<const Communication*> messages_;
};

} // namespace

bool is_for_some_ranks(const Program& program, const Routine& routine, const Stmt& loop) {
    Branches branches(program, routine, loop);
    if (branches.has_rival || depends_on(program, branches.around, {{"comm_rank", 1}})) return true;
    branches.before.merge(branches.around);
    return depends_on(program, branches.before,
                      {{"comm_split", 3}, {"comm_create", 2}, {"comm_create_group", 3}});
}

} // namespace ebbtide::transform::mpi
