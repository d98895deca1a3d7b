#include "analysis/rows.h"

#include "analysis/calls.h"
#include "analysis/variable_groups.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::analysis {
using namespace ir;
namespace {

bool has_links(const Expr& expr) { return expr && expr->op == Op::Address && !expr->var->links.empty(); }

void find_shared_rows(const Block& block, VarSet& shared) {
    VarSet fresh;
    for (const Stmt& stmt : block) {
        find_shared_rows(stmt.body, shared);
        find_shared_rows(stmt.otherwise, shared);
        if (!stmt.body.empty() || !stmt.otherwise.empty()) {
            const auto binds = [](const Stmt& inner) { return inner.kind == Kind::Bind; };
            if (any_stmt(stmt.body, binds) || any_stmt(stmt.otherwise, binds)) fresh.clear();
            continue;
        }
        if (!stmt.target || stmt.target->op != Op::Address) continue;
        const Var& var = stmt.target->var;
        const bool takes_fresh = stmt.kind == Kind::Bind && stmt.value && fresh.erase(stmt.value->var) > 0;
        if (stmt.target->operands.empty()) {
            fresh.erase(var);
            if (stmt.kind == Kind::Allocate || takes_fresh) fresh.insert(var);
        } else if (level_of(var, stmt.target->operands.size()).storage == Storage::Pointer && !takes_fresh &&
                   (stmt.kind == Kind::Call || (stmt.kind == Kind::Bind && stmt.value))) {
            shared.insert(var);
        }
    }
}

} // namespace

void annotate_rows(const Program& program, const std::vector<std::string>& keys) {
    VariableGroups groups;
    VarSet shared;
    for (const std::string& key : keys) {
        const Block& body = program.routines.at(key).body;
        find_shared_rows(body, shared);
        for_each_stmt(body, [&](const Stmt& stmt) {
            if (stmt.kind == Kind::Bind && has_links(stmt.target) && has_links(stmt.value))
                groups.join(stmt.target->var, stmt.value->var);
            if (!calls_routine(stmt)) return;
            const std::vector<Var>& parameters = program.routines.at(stmt.callee).parameters;
            for (std::size_t k = 0; k < std::min(parameters.size(), stmt.arguments.size()); ++k) {
                const Expr& argument = stmt.arguments[k];
                if (!has_links(argument)) continue;
                groups.join(argument->var, parameters[k]);
                if (parameters[k]->rebinds_argument && parameters[k]->storage == Storage::Pointer &&
                    !argument->operands.empty() && may_bind_pointers(program, stmt.callee))
                    shared.insert(argument->var);
            }
        });
    }
    for (const Var& var : VarSet(shared)) shared.insert(groups.leader(var));
    for (const std::string& key : keys)
        for (const Var& var : variables_of(program.routines.at(key)))
            if (!var->links.empty()) var->rows_may_overlap = shared.contains(groups.leader(var));
}

Var mixes_overlapping_rows(const Stmt& loop, const VarSet& written) {
    VarMap<Expr> rows;
    Var mixed;
    const auto note = [&](const Expr& node) {
        const bool reaches = node->op == Op::Load || node->op == Op::Address;
        if (!reaches || !node->var->rows_may_overlap) return;
        if (!is_real(node->type) && !written.contains(node->var)) return;
        const auto depth = static_cast<std::size_t>(node->var->links.back().dimension);
        std::vector<Expr> subscripts = node->operands;
        subscripts.resize(std::min(depth, subscripts.size()));
        const bool moves = subscripts.size() < depth || std::ranges::any_of(
                                                            subscripts,
                                                            [&](const Expr& subscript) {
                                                                const VarSet read = variables_of(subscript);
                                                                return read.contains(loop.index) ||
                                                                       intersects(read, written);
                                                            });
        const Expr row = address(node->var, std::move(subscripts));
        if (moves || !same(rows.try_emplace(node->var, row).first->second, row)) mixed = node->var;
    };
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) { for_each_node(expr, note); });
    });
    return mixed;
}

} // namespace ebbtide::analysis
