// Sums of arrays: like a sum of scalars, each block of iterations has a part of its own.
#include "analysis/regions.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/rungs.h"
#include "transform/schedule/threads.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

/// Each copy has to be cleared and added, so there are few, and each serves many iterations.
constexpr std::int64_t most_copies = 32;
constexpr std::int64_t fewest_iterations = 16;

/// Whether the statement adds to the same elements of `array` in every iteration of `loop`.
bool adds_alike(const Stmt& stmt, const Var& array, const Stmt& loop) {
    return stmt.accumulate && stmt.target->var == array && !variables_of(stmt.target).contains(loop.index);
}

/// What those statements reach, if one iteration is work enough to pay for a copy of it.
std::optional<Region> common_region(const Stmt& loop, const Var& array, const Site& site) {
    const Var marker = make_variable(*array);
    Block marked{loop};
    for_each_stmt(marked, [&](Stmt& stmt) {
        if (adds_alike(stmt, array, loop)) stmt.target = load(marker, stmt.target->operands);
    });
    auto region = accessed_region(site.program, Language::C, marked, marker, Accesses::Writes, Fit::Inside);
    if (!region || is_constant(region->nonempty, 0)) return std::nullopt;
    Polynomial size = 1;
    for (const auto& [lower, upper] : region->box) size = size * (Polynomial(upper) - Polynomial(lower) + 1);
    return degree(size) < std::max<std::size_t>(degree(work_of(loop, site)), 1) ? region : std::nullopt;
}

/// The bounds of a region, in scalars that `before` sets. They are empty if it is.
std::vector<Dimension> named_bounds(const Region& region, const Var& array, const Position& position,
                                    Block& before) {
    std::vector<Dimension> bounds;
    for (const auto& [lower, upper] : region.box) {
        const auto named = [&](const Expr& value, const std::string& suffix) {
            if (integer_value(value)) return value;
            before.push_back(assign(load(temporary(array->name + suffix, value->type)), value, position));
            return before.back().target;
        };
        const Expr first = named(lower, "_first");
        bounds.push_back({first, named(select(region.nonempty, upper, add(first, -1)), "_last")});
    }
    return bounds;
}

Stmt add_copies(const Var& array, const Var& copies, const Stmt& blocks) {
    std::vector<Expr> subscripts;
    for (std::size_t d = 1; d < copies->shape.size(); ++d)
        subscripts.push_back(load(temporary("k", copies->shape[d].upper->type)));
    std::vector<Expr> in_copy = subscripts;
    in_copy.insert(in_copy.begin(), load(blocks.index));
    Stmt stmt = accumulate(load(array, subscripts), load(copies, in_copy), blocks.position);
    for (std::size_t d = copies->shape.size(); d-- > 0;) {
        stmt = for_loop(in_copy[d]->var, copies->shape[d].lower, copies->shape[d].upper, nullptr,
                        {std::move(stmt)}, blocks.position);
        stmt.parallel.independent = stmt.parallel.simd = d + 1 == copies->shape.size();
    }
    return stmt;
}

} // namespace

std::optional<Block> sum_in_copies(const Stmt& loop, const VarSet& colliding, const Site& site) {
    for (const Access& access : shared_accesses(site.program, loop))
        for (const Var& array : colliding)
            if (access.mode != Mode::Accumulate &&
                (loop.parallel.disjoint ? access.var == array : may_alias(access.var, array)))
                return std::nullopt;
    Block result, after;
    const Type type = index_type(loop.first);
    const Expr share = divide(to_expr(trips_of(loop) + most_copies - 1, type), integer(most_copies, type));
    const Polynomial least = std::min(fewest_iterations, site.grain);
    Stmt blocks = cut_into_blocks(
        loop, block_size(loop, extreme(Op::Max, {Polynomial(share), least}, {}, type), result), site);
    for (const Var& array : colliding) {
        const auto region = is_array(array) ? common_region(loop, array, site) : std::nullopt;
        if (!region) return std::nullopt;
        std::vector<Dimension> bounds = named_bounds(*region, array, loop.position, result);
        bounds.insert(bounds.begin(), {blocks.first, blocks.last});
        const Var copies = temporary_array(array->name + "_parts", array->type, bounds);
        for_each_stmt(blocks.body, [&](Stmt& stmt) {
            if (!adds_alike(stmt, array, loop)) return;
            std::vector<Expr> subscripts = stmt.target->operands;
            subscripts.insert(subscripts.begin(), load(blocks.index));
            stmt.target = load(copies, std::move(subscripts));
        });
        result.push_back(allocate_pooled(copies, bounds, true));
        append(after, {add_copies(array, copies, blocks), free_pooled(copies)});
    }
    // The other increments must not collide among themselves.
    Stmt others = loop;
    for_each_block(others.body, [&](Block& block) {
        std::erase_if(block, [&](const Stmt& stmt) {
            return stmt.accumulate && colliding.contains(stmt.target->var) &&
                   adds_alike(stmt, stmt.target->var, loop);
        });
    });
    const Conflicts races = find_races(others, site);
    if (!races.variables.empty()) return std::nullopt;
    append(result,
           spread(std::move(blocks), races.assumptions,
                  "partials, then gather: each block sums into its own copy", site, work_of(loop, site)));
    append(result, std::move(after));
    return result;
}

} // namespace ebbtide::transform
