#include "transform/schedule/fusion.h"

#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/slice.h"
#include "transform/schedule/stencil.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

void fuse_block(Block& block, const VarSet& temporaries, const EffectAnalysis& effects, const Site& site) {
    if (!any_stmt(block, [](const Stmt& stmt) { return stmt.parallel.independent; })) return;
    assign_first_increments(block, site);
    substitute_producers(block, temporaries, effects, site);
    join_nests(block, temporaries, site);

    VarMap<int> users;
    for (const Stmt& stmt : block)
        for (const Var& var : variables_of(stmt)) users[var] += manages(stmt, var) ? 0 : 1;
    for (Stmt& stmt : block) {
        if (stmt.parallel.independent) continue;
        Site inside = site;
        if (stmt.kind == Kind::For) enter(inside.facts, enclosure_of(stmt));
        for (Block* inner : {&stmt.body, &stmt.otherwise}) {
            VarSet elsewhere = variables_of(inner == &stmt.body ? stmt.otherwise : stmt.body);
            for_each_expr(stmt, [&](const Expr& expr) { collect_variables(expr, elsewhere); });
            VarSet confined = variables_of(*inner);
            std::erase_if(confined, [&](const Var& var) {
                return !temporaries.contains(var) || users[var] > 1 || elsewhere.contains(var);
            });
            fuse_block(*inner, confined, effects, inside);
        }
    }
}

/// Turns the first increment of each element of `array` into an assignment, if the nest makes them all.
bool assign_first(Nest& nest, const Var& array, const std::vector<Dimension>& bounds) {
    const auto stencils = stencils_of(nest, array);
    if (!stencils || stencils->size() != 1) return false;
    const Stencil& stencil = stencils->front();
    const auto first =
        std::ranges::find_if(nest.body, [&](const Stmt& stmt) { return variables_of(stmt).contains(array); });
    if (stencil.least != stencil.greatest || &*first != stencil.increments.front().stmt ||
        variables_of(first->value).contains(array) || !fills(stencil, nest, bounds))
        return false;
    first->accumulate = false;
    return true;
}

} // namespace

bool manages(const Stmt& stmt, const Var& array) {
    return (stmt.kind == Kind::Allocate || stmt.kind == Kind::Free) && stmt.target->var == array;
}

void assign_first_increments(Block& block, const Site& site) {
    FreshArrays fresh;
    for (Stmt& stmt : block) {
        auto nest = fresh.empty() || !is_plain(stmt.body) ? std::nullopt : nest_at(stmt);
        bool changed = false;
        for (const Var& array : nest ? assigned_in(nest->body) : VarSet{})
            if (fresh.contains(array) && assign_first(*nest, array, fresh[array]->bounds)) {
                fresh[array]->zeroed = false;
                changed = true;
            }
        if (changed) {
            stmt = loop_of(*nest, site, stmt.remark);
        }
        forget_used(fresh, stmt);
        note_allocation(fresh, stmt);
    }
}

void fuse(Routine& routine, const EffectAnalysis& effects, const Site& site) {
    VarSet temporaries = site.original;
    std::erase_if(temporaries, [&](const Var& var) {
        return var->scope != Scope::Local || !is_array(var) || var->alias_class != 0 || var == routine.result;
    });
    fuse_block(routine.body, temporaries, effects, site);
}

} // namespace ebbtide::transform
