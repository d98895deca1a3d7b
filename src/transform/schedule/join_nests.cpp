#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/fusion.h"
#include "transform/schedule/slice.h"
#include "transform/schedule/threads.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

/// Beyond these a loop runs out of registers and of prefetch streams.
constexpr std::int64_t highest_cost = 300;
constexpr std::ptrdiff_t most_arrays = 14;

bool holds_at_each_level(const Nest& nest, Site site,
                         const std::function<bool(const Stmt&, const Site&)>& test) {
    const Stmt outermost = loop_of(nest, site);
    const Stmt* loop = &outermost;
    for (std::size_t k = 0; k < nest.indices.size(); ++k, loop = &loop->body.front()) {
        if (!test(*loop, site)) return false;
        enter(site.facts, enclosure_of(*loop));
    }
    return true;
}

/// Nests that collide are left apart, since each may need another rung.
bool is_candidate(const Nest& nest, const Site& site) {
    return !nest.body.empty() && is_plain(nest.body) && !any_stmt(nest.body, is_loop) &&
           holds_at_each_level(nest, site, [](const Stmt& loop, const Site& here) {
               return find_races(loop, here).variables.empty();
           });
}

std::optional<Nest> joined(const Nest& first, Nest second, const Site& site) {
    if (first.box.lower != second.box.lower || first.box.upper != second.box.upper ||
        cost_of(first.body) + cost_of(second.body) > highest_cost || !is_candidate(second, site))
        return std::nullopt;
    VarMap<Var> renamed;
    VarSet in_second = variables_of(second.body);
    for (const Var& index : second.indices) in_second.erase(index);
    for (std::size_t k = 0; k < first.indices.size(); ++k) {
        if (first.indices[k]->type != second.indices[k]->type || in_second.contains(first.indices[k]))
            return std::nullopt;
        renamed[second.indices[k]] = first.indices[k];
    }
    const VarSet in_first = variables_of(loop_of(first, site));
    VarSet common;
    for (const Var& var : in_second) {
        const auto may_overlap = [&](const Var& other) {
            return !in_second.contains(other) && may_alias(var, other);
        };
        if (!in_first.contains(var)) {
            if (std::ranges::any_of(in_first, may_overlap)) return std::nullopt;
        } else if (first.privates.contains(var) != second.privates.contains(var)) {
            return std::nullopt;
        } else if (!first.privates.contains(var)) {
            common.insert(var);
        }
    }
    Nest both = first;
    rename(second.body, renamed);
    append(both.body, std::move(second.body));
    both.privates.merge(second.privates);
    both.disjoint &= second.disjoint;
    if (std::ranges::none_of(common, is_array) ||
        std::ranges::count_if(variables_of(both.body), is_array) > most_arrays)
        return std::nullopt;
    const bool legal = holds_at_each_level(both, site, [&](const Stmt& loop, const Site& here) {
        std::vector<Access> accesses = shared_accesses(site.program, loop);
        std::erase_if(accesses, [&](const Access& a) {
            return !common.contains(a.var) && (both.disjoint || a.var->alias_class == 0);
        });
        const Conflicts conflicts = find_conflicts(both.disjoint, accesses, Clash::Order, here.facts);
        return conflicts.variables.empty() && conflicts.assumptions.empty();
    });
    return legal && is_candidate(both, site) ? std::optional(std::move(both)) : std::nullopt;
}

/// Puts a scalar in the place of an array of which each point sets one element and then reads only that.
bool contract(Nest& nest, const Var& array) {
    const auto first =
        std::ranges::find_if(nest.body, [&](const Stmt& stmt) { return variables_of(stmt).contains(array); });
    if (first->kind != Kind::Assign || first->accumulate || first->target->var != array ||
        variables_of(first->value).contains(array))
        return false;
    const Expr element = first->target;
    const VarSet assigned = assigned_in(nest.body);
    const auto equal = [&](const Expr& a, const Expr& b) {
        return Polynomial(a) == Polynomial(b) && !mentions(Polynomial(a), assigned);
    };
    const Var scalar = temporary(array->name, array->type);
    Block body = nest.body;
    rewrite(body, [&](const Expr& node) {
        return node->var == array && std::ranges::equal(node->operands, element->operands, equal)
                   ? load(scalar)
                   : node;
    });
    if (variables_of(body).contains(array)) return false;
    nest.body = std::move(body);
    nest.privates.insert(scalar);
    return true;
}

/// Joins to `nest` the nests that follow statement `last`, and moves `last` past them. Allocations between
/// them go to `before`, and frees to `after`.
void join_followers(Nest& nest, const Block& block, std::size_t& last, Block& before, Block& after,
                    std::string& lines, const Site& site) {
    for (std::size_t next = last + 1; next < block.size(); ++next) {
        const Stmt& stmt = block[next];
        const auto is_undisturbed = [&] {
            const VarSet named = variables_of(stmt);
            return !intersects(named, assigned_in(nest.body)) &&
                   !variables_of(loop_of(nest, site)).contains(stmt.target->var) &&
                   !intersects(variables_of(after), {stmt.target->var}) &&
                   std::none_of(block.begin() + static_cast<long>(last) + 1,
                                block.begin() + static_cast<long>(next),
                                [&](const Stmt& other) { return manages(other, stmt.target->var); });
        };
        if (stmt.kind == Kind::Free || (stmt.kind == Kind::Allocate && is_undisturbed())) {
            if (next > last + most_arrays) return;
            continue;
        }
        auto second = nest_at(stmt);
        if (!second) return;
        auto both = joined(nest, std::move(*second), site);
        if (!both) return;
        nest = std::move(*both);
        for (++last; last < next; ++last)
            (block[last].kind == Kind::Free ? after : before).push_back(block[last]);
        lines += (lines.empty() ? "" : ", ") + std::to_string(stmt.position.line);
    }
}

} // namespace

void join_nests(Block& block, const VarSet& temporaries, const Site& site) {
    VarMap<std::vector<std::size_t>> users;
    for (std::size_t k = 0; k < block.size(); ++k)
        for (const Var& var : variables_of(block[k]))
            if (temporaries.contains(var) && !manages(block[k], var)) users[var].push_back(k);
    Block result;
    VarSet contracted;
    for (std::size_t k = 0; k < block.size(); ++k) {
        const std::size_t first = k;
        auto nest = k + 1 < block.size() ? nest_at(block[k]) : std::nullopt;
        Block after;
        std::string lines;
        if (nest && is_plain(nest->body) && !any_stmt(nest->body, is_loop))
            join_followers(*nest, block, k, result, after, lines, site);
        if (k == first) {
            result.push_back(std::move(block[k]));
            continue;
        }
        for (const Var& array : assigned_in(nest->body))
            if (users.contains(array) && users[array].front() >= first && users[array].back() <= k &&
                contract(*nest, array))
                contracted.insert(array);
        result.push_back(loop_of(*nest, site, block[first].remark));
        add_remark(result.back(), "fused with line " + lines);
        append(result, std::move(after));
    }
    std::erase_if(result, [&](const Stmt& stmt) {
        return stmt.target && contracted.contains(stmt.target->var) && manages(stmt, stmt.target->var);
    });
    block = std::move(result);
}

} // namespace ebbtide::transform
