#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/rungs.h"
#include "transform/schedule/threads.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;

namespace {

constexpr std::int64_t longest_reach = 32;

/// How far the inner loops run, as those of a convolution do, for the ones that are the same throughout.
std::vector<Polynomial> inner_extents(const Stmt& loop) {
    constexpr std::size_t most = 3;
    VarSet varying = assigned_in(loop.body);
    varying.insert(loop.index);
    varying.insert(loop.parallel.privates.begin(), loop.parallel.privates.end());
    std::vector<Polynomial> extents;
    for_each_stmt(loop.body, [&](const Stmt& inner) {
        if (inner.kind != Kind::For || !integer_value(inner.step) || extents.size() == most) return;
        const Polynomial extent =
            (inner.step->integer > 0 ? 1 : -1) * (Polynomial(inner.last) - Polynomial(inner.first));
        if (!mentions(extent, varying) && is_safe_early(to_expr(extent, Type::I64)) &&
            std::ranges::count(extents, extent) == 0)
            extents.push_back(extent);
    });
    return extents;
}

} // namespace

std::optional<Reach> find_reach(const Stmt& loop, const Site& site) {
    if (!integer_value(loop.step)) return std::nullopt;
    std::vector<Polynomial> candidates;
    if (find_races(loop, site, longest_reach).variables.empty())
        for (std::int64_t reach = 1; reach <= longest_reach; reach *= 2) candidates.emplace_back(reach);
    for (const Polynomial& extent : inner_extents(loop)) candidates.push_back(extent);

    const Polynomial length =
        (loop.step->integer > 0 ? 1 : -1) * (Polynomial(loop.last) - Polynomial(loop.first));
    for (const Polynomial& reach : candidates) {
        // Iterations never collide beyond the length of the loop, but nothing is gained by knowing that.
        const Polynomial span = reach * std::abs(loop.step->integer);
        if (constant_value(length - 2 * span).value_or(1) <= 0 ||
            (degree(reach) > 0 && degree(length - span) == 0))
            continue;
        Conflicts races = find_races(loop, site, reach);
        if (races.variables.empty()) return Reach{reach, std::move(races.assumptions)};
    }
    return std::nullopt;
}

Block colour_blocks(Stmt loop, const Reach& reach, const Site& site) {
    // Enough rows that most of what a block adds to is still in the cache from the row before.
    constexpr std::int64_t rows = 8;
    const Polynomial work = work_of(loop, site);
    const std::int64_t least = site.for_device    ? 1
                               : degree(work) > 1 ? std::min(rows, site.grain)
                                                  : site.grain;
    Block result;
    const Polynomial size =
        block_size(loop, extreme(Op::Max, {reach.iterations, least}, {}, index_type(loop.first)), result);
    Stmt blocks = cut_into_blocks(std::move(loop), size, site);
    const Var colour = temporary("colour", blocks.index->type);
    Stmt colours = for_loop(colour, integer(0), integer(1), nullptr, {}, blocks.position);
    colours.remark = std::exchange(blocks.remark, "");
    add_remark(colours, "coloured blocks: blocks of one colour are too far apart to collide");
    blocks.first = load(colour);
    blocks.step = integer(2, colour->type);
    colours.body = spread(std::move(blocks), reach.assumptions, "", site, work);
    result.push_back(std::move(colours));
    return result;
}

} // namespace ebbtide::transform
