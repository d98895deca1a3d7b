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
constexpr std::int64_t largest_table = 4096;

/// Which increments of an array go to the copies.
enum class Copied {
    Alike, ///< Those that reach the same elements in every iteration.
    All
};

bool is_copied(const Stmt& stmt, const Var& array, const Stmt& loop, Copied copied) {
    return stmt.accumulate && stmt.target->var == array &&
           (copied == Copied::All || !variables_of(stmt.target).contains(loop.index));
}

struct CopiedRegion {
    Region region;
    Fit fit;
};

std::optional<CopiedRegion> region_of(const Stmt& loop, const Var& array, Copied copied, const Site& site) {
    const Var marker = make_variable(*array);
    Block marked{loop};
    for_each_stmt(marked, [&](Stmt& stmt) {
        if (is_copied(stmt, array, loop, copied)) stmt.target = load(marker, stmt.target->operands);
    });
    for (const Fit fit : {Fit::Inside, Fit::Cover})
        if (auto region = accessed_region(site.program, Language::C, marked, marker, Accesses::Writes, fit))
            return CopiedRegion{std::move(*region), fit};
    const auto is_fixed = [](const Dimension& d) { return integer_value(d.lower) && integer_value(d.upper); };
    if (!std::ranges::all_of(array->shape, is_fixed)) return std::nullopt;
    return CopiedRegion{{array->shape, boolean(true)}, Fit::Cover};
}

/// Whether a block of iterations is work enough to pay for a copy of the region.
bool is_worth_copying(const Region& region, const Stmt& loop, Copied copied, const Site& site) {
    if (is_constant(region.nonempty, 0)) return false;
    Polynomial size = 1;
    for (const auto& [lower, upper] : region.box) size = size * (Polynomial(upper) - Polynomial(lower) + 1);
    const Polynomial each = work_of_iteration(loop, site);
    if (const auto elements = constant_value(size); elements && *elements <= largest_table) return true;
    if (degree(size) >= std::max<std::size_t>(degree(work_of(loop, site)), 1)) return false;
    if (copied == Copied::Alike || degree(size) == 0) return copied == Copied::Alike;
    // Not where a window moves over a large array: one iteration has to grow with all that the region does.
    const VarSet lengths = variables_of(to_expr(each, Type::I64));
    return std::ranges::includes(lengths, variables_of(to_expr(size, Type::I64)), ById{});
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

Stmt add_copies(const Var& array, const Var& copies, const Stmt& blocks, Fit fit) {
    std::vector<Expr> subscripts;
    for (std::size_t d = 1; d < copies->shape.size(); ++d)
        subscripts.push_back(load(temporary("k", copies->shape[d].upper->type)));
    std::vector<Expr> in_copy = subscripts;
    in_copy.insert(in_copy.begin(), load(blocks.index));
    Stmt stmt = accumulate(load(array, subscripts), load(copies, in_copy), blocks.position);
    if (fit == Fit::Cover) // If nothing was added, the element need not exist.
        stmt =
            if_then(apply(Op::NotEqual, {stmt.value, number(0, array->type)}), {stmt}, {}, blocks.position);
    for (std::size_t d = copies->shape.size(); d-- > 0;) {
        stmt = for_loop(in_copy[d]->var, copies->shape[d].lower, copies->shape[d].upper, nullptr,
                        {std::move(stmt)}, blocks.position);
        stmt.parallel.independent = stmt.parallel.simd = d + 1 == copies->shape.size();
    }
    return stmt;
}

std::optional<Block> with_copies(const Stmt& loop, const VarSet& colliding, Copied copied, const Site& site,
                                 std::string& obstacle) {
    Block result, after;
    const Type type = index_type(loop.first);
    const Expr share = divide(to_expr(trips_of(loop) + most_copies - 1, type), integer(most_copies, type));
    const Polynomial least = std::min(fewest_iterations, site.grain);
    Stmt blocks = cut_into_blocks(
        loop, block_size(loop, extreme(Op::Max, {Polynomial(share), least}, {}, type), result), site);
    for (const Var& array : colliding) {
        const auto found = is_array(array) ? region_of(loop, array, copied, site) : std::nullopt;
        if (!found)
            return blocked(obstacle, "the part of " + in_quotes(array->name) +
                                         " that the loop adds to cannot be told beforehand");
        if (!is_worth_copying(found->region, loop, copied, site))
            return blocked(obstacle,
                           "copies of " + in_quotes(array->name) + " would cost more than the loop's work");
        std::vector<Dimension> bounds = named_bounds(found->region, array, loop.position, result);
        bounds.insert(bounds.begin(), {blocks.first, blocks.last});
        const Var copies = temporary_array(array->name + "_parts", array->type, bounds);
        for_each_stmt(blocks.body, [&](Stmt& stmt) {
            if (!is_copied(stmt, array, loop, copied)) return;
            std::vector<Expr> subscripts = stmt.target->operands;
            subscripts.insert(subscripts.begin(), load(blocks.index));
            stmt.target = load(copies, std::move(subscripts));
        });
        result.push_back(allocate_pooled(copies, bounds, true));
        append(after, {add_copies(array, copies, blocks, found->fit), free_pooled(copies)});
    }
    // The other increments must not collide among themselves.
    Stmt others = loop;
    for_each_block(others.body, [&](Block& block) {
        std::erase_if(block, [&](const Stmt& stmt) {
            return stmt.accumulate && colliding.contains(stmt.target->var) &&
                   is_copied(stmt, stmt.target->var, loop, copied);
        });
    });
    const Conflicts races = find_races(others, site);
    if (!races.variables.empty()) return blocked(obstacle, "other additions would still collide");
    append(result,
           spread(std::move(blocks), races.assumptions,
                  "partials, then gather: each block sums into its own copy", site, work_of(loop, site)));
    append(result, std::move(after));
    return result;
}

} // namespace

std::optional<Block> sum_in_copies(const Stmt& loop, const VarSet& colliding, const Site& site,
                                   std::string& obstacle) {
    for (const Access& access : shared_accesses(site.program, loop))
        for (const Var& array : colliding)
            if (access.mode != Mode::Accumulate &&
                (loop.parallel.disjoint ? access.var == array : may_alias(access.var, array)))
                return blocked(obstacle, in_quotes(array->name) + " is also read or assigned in the loop");
    if (auto result = with_copies(loop, colliding, Copied::Alike, site, obstacle)) return result;
    return with_copies(loop, colliding, Copied::All, site, obstacle);
}

} // namespace ebbtide::transform
