#include "transform/schedule/switched_scalars.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool sets_local_scalar(const Stmt& stmt) {
    if (stmt.kind != Kind::Assign || stmt.accumulate) return false;
    const Var& var = stmt.target->var;
    return var->scope == Scope::Local && !is_array(var) && var->alias_class == 0;
}

} // namespace

void complete_switched_scalars(Block& body, const analysis::EffectAnalysis& effects) {
    VarMap<int> writes;
    VarMap<std::vector<Stmt*>> switches;
    for_each_stmt(body, [&](Stmt& stmt) {
        analysis::Effects own;
        effects.add_own(stmt, own);
        for (const Var& var : own.writes) ++writes[var];
        if (stmt.kind != Kind::If || !stmt.otherwise.empty()) return;
        for (const Stmt& inner : stmt.body)
            if (sets_local_scalar(inner)) switches[inner.target->var].push_back(&stmt);
    });
    const auto never_changes = [&](const Expr& test) {
        return std::ranges::all_of(variables_of(test), [&](const Var& var) {
            return !is_array(var) && var->alias_class == 0 && !writes.contains(var);
        });
    };
    // Additions come last, since they move no statement that has been noted.
    VarSet named;
    std::vector<std::pair<Stmt*, Stmt>> additions;
    for (const Stmt& start : body) {
        if (sets_local_scalar(start) && start.value->operands.empty() &&
            (!start.value->var || start.value->var->scope == Scope::Constant) &&
            !named.contains(start.target->var) && switches.contains(start.target->var)) {
            const std::vector<Stmt*>& branches = switches[start.target->var];
            const auto has_same_test = [&](const Stmt* branch) {
                return same(branch->value, branches.front()->value);
            };
            const auto resets = std::ranges::count_if(body, [&](const Stmt& stmt) {
                return sets_local_scalar(stmt) && same(stmt.target, start.target) &&
                       same(stmt.value, start.value);
            });
            if (!branches.empty() && writes[start.target->var] == std::ssize(branches) + resets &&
                std::ranges::all_of(branches, has_same_test) && never_changes(branches.front()->value))
                for (Stmt* branch : branches) additions.emplace_back(branch, start);
        }
        collect_variables(start, named);
    }
    for (auto& [branch, assignment] : additions) branch->otherwise.push_back(std::move(assignment));
}

} // namespace ebbtide::transform
