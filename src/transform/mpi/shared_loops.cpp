#include "transform/mpi/shared_loops.h"

#include "analysis/calls.h"
#include "analysis/messages.h"
#include "analysis/unseen_code.h"
#include "ir/build.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/mpi/divided_ranks.h"
#include "transform/mpi/forms.h"
#include "transform/mpi/operations.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using analysis::reaches_communication;
using Role = Communication::Role;
namespace {

/// Follows the loop's index through integers, to the peers of its messages.
class PeerFinder {
public:
    explicit PeerFinder(const Program& program) : program_(program) {}

    bool reaches_a_peer(const Block& code, VarSet counting) {
        bool found = false;
        for (std::size_t known = 0; !found && known != counting.size();) {
            known = counting.size();
            found = any_stmt(code, [&](const Stmt& stmt) { return visit(stmt, counting); });
        }
        return found;
    }

private:
    bool visit(const Stmt& stmt, VarSet& counting) {
        const auto counts = [&](const Expr& expr) {
            return any_node(expr,
                            [&](const Expr& node) { return node->var && counting.contains(node->var); });
        };
        if (stmt.kind == Kind::Assign && is_integer(stmt.target->type) && counts(stmt.value))
            counting.insert(stmt.target->var);
        if (stmt.kind == Kind::Bind && stmt.target->var->object && counts(stmt.value))
            for (const Var& var : variables_of(stmt.target)) counting.insert(var);
        if (!analysis::calls_routine(stmt)) return false;
        const Routine& callee = program_.routines.at(stmt.callee);
        const mpi::Operation* operation =
            callee.communication ? mpi::operation_named(callee.communication->operation) : nullptr;
        VarSet inner;
        for (std::size_t k = 0; k < std::min(stmt.arguments.size(), callee.parameters.size()); ++k) {
            if (is_real(callee.parameters[k]->type) || !counts(stmt.arguments[k])) continue;
            if (operation != nullptr && k < operation->arguments.size() && operation->arguments[k] == 'p')
                return true;
            inner.insert(callee.parameters[k]);
        }
        return !inner.empty() && seen_.emplace(stmt.callee, inner.size()).second &&
               reaches_a_peer(callee.body, std::move(inner));
    }

    const Program& program_;
    std::set<std::pair<std::string, std::size_t>> seen_;
};

bool does_one_side(const Program& program, const Stmt& loop) {
    const auto has = [&](const analysis::CommunicationTest& test) {
        return reaches_communication(program, loop.body, test);
    };
    const auto moves = [&](bool Communication::Buffer::* direction) {
        return has([&](const Communication& call) {
            return call.role == Role::Message && std::ranges::any_of(call.buffers, direction);
        });
    };
    const bool starts = has(
        [](const Communication& call) { return call.outlives_call || call.operation.starts_with("start"); });
    const bool completes = has([](const Communication& call) {
        return call.role == Role::Progress && !call.operation.starts_with("start");
    });
    return starts != completes ||
           moves(&Communication::Buffer::is_sent) != moves(&Communication::Buffer::is_received);
}

/// As a master's loop is, beside that of its workers.
bool is_beside_other_messages(const Program& program, const Routine& routine, const Stmt& loop) {
    const auto holds_it = [&](const Block& arm) {
        return any_stmt(arm, [&](const Stmt& stmt) { return &stmt == &loop; });
    };
    return any_stmt(routine.body, [&](const Stmt& branch) {
        if (branch.kind != Kind::If || (!holds_it(branch.body) && !holds_it(branch.otherwise))) return false;
        const Block& other = holds_it(branch.body) ? branch.otherwise : branch.body;
        return reaches_communication(program, other, analysis::involves_other_ranks);
    });
}

} // namespace

bool goes_over_peers(const Program& program, const Routine& routine, const Stmt& loop) {
    if (!reaches_communication(program, loop.body, analysis::involves_other_ranks)) return false;
    return does_one_side(program, loop) || is_beside_other_messages(program, routine, loop) ||
           mpi::is_for_some_ranks(program, routine, loop) ||
           (loop.index && PeerFinder(program).reaches_a_peer(loop.body, {loop.index}));
}

void require_replayable_messages(const Program& program, const Stmt& loop) {
    std::set<std::string> seen;
    const std::function<void(const Stmt&)> check = [&](const Stmt& stmt) {
        if (!analysis::calls_routine(stmt) || !seen.insert(stmt.callee).second) return;
        const Routine& callee = program.routines.at(stmt.callee);
        for_each_stmt(callee.body, check);
        const bool is_unknown = callee.communication
                                    ? callee.communication->role == Role::Remote
                                    : analysis::memory_of(callee) == analysis::Memory::Messages;
        if (is_unknown && !callee.is_passive)
            throw Refusal(stmt.position, in_quotes(callee.name) + " cannot be repeated in a replay",
                          "move it out of the loop");
    };
    for_each_stmt(loop.body, check);
}

Block share_if_needed(Program& program, Language language, const Block& code, const std::string& name,
                      const Var& handle) {
    if (!reaches_communication(program, code, analysis::involves_other_ranks)) return {};
    return {frame_call(program, language, name, {load(handle)})};
}

} // namespace ebbtide::transform
