#include "transform/schedule/flagged_scalars.h"

#include "analysis/accesses.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/nest.h"

#include <algorithm>
#include <span>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool is_plain_local(const Var& var) {
    return var->scope == Scope::Local && var->storage == Storage::Value && !is_array(var) &&
           var->alias_class == 0 && var->type != Type::Tape;
}

/// Follows `code`, in which `var` is `set` or else `flag` is false. Fails if `var` may be used before it is
/// set, or the flag raised.
bool follow(std::span<const Stmt> code, const Var& var, const Var& flag, bool& set) {
    for (const Stmt& stmt : code) {
        if (set) break;
        const bool overwrites = stmt.kind == Kind::Assign && !stmt.accumulate && stmt.target->var == var;
        bool fails = stmt.index == var || stmt.written.contains(var);
        for_each_expr(stmt, [&](const Expr& expr) {
            const VarSet named = variables_of(expr);
            fails |= named.contains(var) && !(overwrites && &expr == &stmt.target);
            fails |= named.contains(flag) && stmt.kind != Kind::If;
        });
        const bool branches = stmt.kind == Kind::If;
        bool in_body = branches && same(stmt.value, load(flag));
        bool in_otherwise = branches && same(stmt.value, negation(load(flag)));
        if (fails || !follow(stmt.body, var, flag, in_body) ||
            !follow(stmt.otherwise, var, flag, in_otherwise))
            return false;
        set = overwrites || (branches && in_body && in_otherwise && !analysis::leaves(stmt));
    }
    return true;
}

void preset_in(Block& block) {
    VarMap<std::size_t> lowered; // Where each flag was last set to false.
    std::map<std::size_t, VarSet> presets;
    for (std::size_t k = 0; k < block.size(); ++k) {
        const Stmt& stmt = block[k];
        if (stmt.kind == Kind::Assign && same(stmt.value, boolean(false)) && is_plain_local(stmt.target->var))
            lowered[stmt.target->var] = k;
        if (stmt.kind != Kind::If || stmt.value->op != Op::Not) continue;
        const Var& flag = stmt.value->operands[0]->var;
        if (!flag || !lowered.contains(flag)) continue;
        const auto code = std::span(block).subspan(lowered[flag] + 1, k - lowered[flag]);
        if (std::ranges::any_of(code, analysis::leaves)) continue;
        for (const Var& var : assigned_in(stmt.body))
            if (bool set = false; var != flag && is_plain_local(var) && follow(code, var, flag, set) && set)
                presets[lowered[flag]].insert(var);
    }
    for (auto at = presets.rbegin(); at != presets.rend(); ++at)
        for (const Var& var : at->second) {
            const auto place = block.begin() + static_cast<std::ptrdiff_t>(at->first);
            block.insert(place, assign(load(var), number(0, var->type), place->position));
        }
}

} // namespace

void preset_flagged_scalars(Block& block) { for_each_block(block, preset_in); }

} // namespace ebbtide::transform
