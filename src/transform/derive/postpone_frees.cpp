#include "transform/derive/postpone_frees.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/availability.h"
#include "transform/derive/shadows.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// Of the statement, those inside it, and those of the routines that they reach.
bool any_reached(const Program& program, const Block& code, const std::function<bool(const Stmt&)>& test) {
    return any_stmt(code, [&](const Stmt& stmt) {
        return test(stmt) || (analysis::calls_routine(stmt) &&
                              std::ranges::any_of(analysis::callees_first(program, stmt.callee),
                                                  [&](const std::string& key) {
                                                      return any_stmt(program.routines.at(key).body, test);
                                                  }));
    });
}

bool cleans_up(const Program& program, const Stmt& outermost) {
    const Block code{outermost};
    const auto is_free = [](const Stmt& stmt) {
        return stmt.kind == Kind::Free || (stmt.kind == Kind::Bind && !stmt.value);
    };
    const auto does_more = [&](const Stmt& stmt) {
        if (stmt.kind == Kind::Assign) return is_real(stmt.value->type) || stmt.value->type == Type::Object;
        return stmt.kind == Kind::Allocate || stmt.pooled || (stmt.kind == Kind::Bind && stmt.value) ||
               (analysis::calls_routine(stmt) && !analysis::has_body(program.routines.at(stmt.callee)));
    };
    return any_reached(program, code, is_free) && !any_reached(program, code, does_more);
}

bool meet(const VarSet& a, const VarSet& b) {
    return std::ranges::any_of(a, [&](const Var& var) { return has_alias_in(b, var); });
}

} // namespace

Block postpone_frees(Program& program, const Request& request) {
    Routine& head = program.routines.at(request.head);
    const analysis::EffectAnalysis effects(program);
    // What the statements that stay use, and what they change.
    VarSet used = request.wrt;
    used.insert(request.of.begin(), request.of.end());
    if (head.result) used.insert(head.result);
    VarSet changed;
    bool is_observed = false;
    Block postponed;
    for (std::size_t k = head.body.size(); k-- > 0;) {
        analysis::Effects own = effects.of(head.body[k]);
        own.writes.merge(own.rebinds);
        VarSet frozen = own.reads;
        std::erase_if(frozen,
                      [&](const Var& var) { return !is_restorable(var) || var == head.body[k].index; });
        std::erase_if(own.reads, is_restorable);
        const bool is_pooled = head.body[k].kind == Kind::Bind && is_restorable(head.body[k].target->var);
        if (is_pooled || (own.observable && is_observed) || meet(own.writes, used) ||
            meet(own.reads, changed) || !cleans_up(program, head.body[k])) {
            used.merge(effects.of(head.body[k]).reads);
            used.insert(own.writes.begin(), own.writes.end());
            changed.merge(own.writes);
            is_observed |= own.observable;
            continue;
        }
        // The reverse sweep takes local scalars and pointers back to earlier values.
        VarMap<Var> copies;
        copy_variables(frozen, copies);
        Block moved{std::move(head.body[k])};
        rename(moved, copies);
        Block copying;
        for (const auto& [var, copy] : copies) {
            copy->scope = Scope::Local;
            copy->generated = true;
            if (is_array(var) && var->alias_class == 0) copy->alias_class = var->alias_class = var->id;
            if (any_stmt(moved, [&](const Stmt& stmt) { return stmt.index == copy; })) continue;
            copying.push_back(is_array(var) ? ir::bind(copy, address(var)) : assign(load(copy), load(var)));
        }
        const auto place = head.body.erase(head.body.begin() + static_cast<std::ptrdiff_t>(k));
        head.body.insert(place, copying.begin(), copying.end());
        postponed.insert(postponed.begin(), std::move(moved[0]));
    }
    return postponed;
}

} // namespace ebbtide::transform
