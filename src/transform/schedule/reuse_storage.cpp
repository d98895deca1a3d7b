#include "transform/schedule/reuse_storage.h"

#include "analysis/accesses.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// The private arrays that each iteration allocates, with the same bounds, and frees, and does not rebind.
VarSet reusable_arrays(const Stmt& loop, const analysis::EffectAnalysis& effects) {
    analysis::Effects all;
    VarMap<int> settings;
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        analysis::Effects own;
        effects.add_own(stmt, own);
        if (stmt.kind == Kind::Free) own.rebinds.insert(stmt.target->var);
        for (const Var& var : own.rebinds) ++settings[var];
        all.writes.merge(own.writes);
    });
    const auto is_fixed = [&](const Expr& bound) {
        return analysis::is_safe_early(bound) &&
               std::ranges::none_of(variables_of(bound), [&](const Var& var) {
                   return var == loop.index || var->alias_class != 0 || all.writes.contains(var) ||
                          settings.contains(var);
               });
    };
    VarSet allocated, arrays;
    for (const Stmt& stmt : loop.body) {
        if (!stmt.pooled || stmt.unbounded) continue;
        const Var& var = stmt.target->var;
        if (stmt.kind == Kind::Free && allocated.contains(var)) arrays.insert(var);
        if (stmt.kind == Kind::Allocate && loop.parallel.privates.contains(var) && is_real(var->type) &&
            var->links.empty() && !var->owner && settings[var] == 2 &&
            std::ranges::all_of(stmt.bounds,
                                [&](const Dimension& d) { return is_fixed(d.lower) && is_fixed(d.upper); }))
            allocated.insert(var);
    }
    return arrays;
}

Stmt clearing(const Stmt& allocation) {
    std::vector<Expr> subscripts;
    subscripts.reserve(allocation.bounds.size());
    for (const Dimension& dimension : allocation.bounds)
        subscripts.push_back(load(temporary("k", analysis::index_type(dimension.upper))));
    const Var& array = allocation.target->var;
    Stmt stmt = assign(load(array, subscripts), number(0, array->type), allocation.position);
    for (std::size_t d = subscripts.size(); d-- > 0;)
        stmt = for_loop(subscripts[d]->var, allocation.bounds[d].lower, allocation.bounds[d].upper, nullptr,
                        {std::move(stmt)}, allocation.position);
    return stmt;
}

Block with_storage_outside(Stmt loop, const analysis::EffectAnalysis& effects) {
    const VarSet arrays = reusable_arrays(loop, effects);
    Block before, inside, after;
    for (Stmt& stmt : loop.body) {
        const bool is_reused = stmt.pooled && arrays.contains(stmt.target->var);
        if (is_reused && stmt.kind == Kind::Allocate) {
            if (stmt.zeroed) inside.push_back(clearing(stmt));
            stmt.zeroed = false;
            before.push_back(std::move(stmt));
            continue;
        }
        const bool closes_own_tape = stmt.kind == Kind::Call && stmt.runtime == Runtime::CloseTape &&
                                     loop.parallel.privates.contains(stmt.arguments[0]->var);
        (is_reused || closes_own_tape ? after : inside).push_back(std::move(stmt));
    }
    loop.body = std::move(inside);
    if (!after.empty()) loop.parallel = {.disjoint = loop.parallel.disjoint};
    before.push_back(std::move(loop));
    append(before, std::move(after));
    return before;
}

bool has_storage_to_reuse(const Stmt& loop) {
    return loop.parallel.independent && !loop.parallel.threads && !loop.parallel.simd &&
           std::ranges::any_of(loop.parallel.privates,
                               [](const Var& var) { return is_handle(var) || var->type == Type::Tape; }) &&
           !any_stmt(loop.body, is_jump);
}

} // namespace

void reuse_private_storage(Block& block, const analysis::EffectAnalysis& effects) {
    for_each_block(block, [&](Block& inner) {
        if (std::ranges::none_of(inner, has_storage_to_reuse)) return;
        Block result;
        for (Stmt& stmt : inner)
            if (has_storage_to_reuse(stmt))
                append(result, with_storage_outside(std::move(stmt), effects));
            else
                result.push_back(std::move(stmt));
        inner = std::move(result);
    });
}

} // namespace ebbtide::transform
