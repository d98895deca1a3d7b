#include "analysis/messages.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::analysis {
using namespace ir;
using Role = Communication::Role;
namespace {

class Search {
public:
    Search(const Program& program, const CommunicationTest& test) : program_(program), test_(test) {}

    bool operator()(const Stmt& stmt) {
        const auto callee =
            calls_routine(stmt) ? program_.routines.find(stmt.callee) : program_.routines.end();
        if (callee == program_.routines.end() || !seen_.insert(stmt.callee).second) return false;
        const Routine& routine = callee->second;
        return routine.communication ? test_(*routine.communication)
                                     : any_stmt(routine.body, std::ref(*this));
    }

private:
    const Program& program_;
    const CommunicationTest& test_;
    std::set<std::string> seen_;
};

VarSet reals_in(const Stmt& stmt, const Communication& call, bool Communication::Buffer::* direction) {
    VarSet found;
    for (const Communication::Buffer& buffer : call.buffers)
        if (const Expr& given = stmt.arguments.at(buffer.position);
            buffer.*direction && given->op == Op::Address && is_real(given->type))
            found.insert(given->var);
    return found;
}

} // namespace

const Communication* communication_of(const Program& program, const Stmt& stmt) {
    if (!calls_routine(stmt)) return nullptr;
    const auto callee = program.routines.find(stmt.callee);
    return callee == program.routines.end() ? nullptr : callee->second.communication.get();
}

bool reaches_communication(const Program& program, const Block& code, const CommunicationTest& test) {
    return any_stmt(code, Search(program, test));
}

bool reaches_communication(const Program& program, const Stmt& stmt, const CommunicationTest& test) {
    Search search(program, test);
    return search(stmt) || any_stmt(stmt.body, std::ref(search)) ||
           any_stmt(stmt.otherwise, std::ref(search));
}

bool involves_other_ranks(const Communication& call) {
    return call.role != Role::Query && call.role != Role::Release && call.role != Role::Frame;
}

bool has_counterpart(const Communication& call) {
    if (call.role == Role::Collective) return call.outlives_call || !call.channels.empty();
    return call.role != Role::Query;
}

Expr reach_at(const Routine& callee, const Stmt& call, const Communication::Buffer& buffer) {
    return rewrite(buffer.reach, [&](const Expr& node) {
        const auto parameter = std::ranges::find(callee.parameters, node->var);
        return parameter == callee.parameters.end() ? node
                                                    : call.arguments[parameter - callee.parameters.begin()];
    });
}

VarSet sent_reals(const Stmt& stmt, const Communication& call) {
    return reals_in(stmt, call, &Communication::Buffer::is_sent);
}

VarSet received_reals(const Stmt& stmt, const Communication& call) {
    return reals_in(stmt, call, &Communication::Buffer::is_received);
}

} // namespace ebbtide::analysis
