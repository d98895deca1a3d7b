#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/rungs.h"
#include "transform/schedule/threads.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;

std::optional<Reach> find_reach(const Stmt& loop, const Site& site) {
    constexpr std::int64_t longest = 32;
    const auto trips = constant_value(Polynomial(loop.last) - Polynomial(loop.first));
    if (!integer_value(loop.step) || !find_races(loop, site, longest).variables.empty()) return std::nullopt;
    for (std::int64_t reach = 1; reach <= longest; reach *= 2) {
        // Iterations never collide beyond the length of the loop, but nothing is gained by knowing that.
        if (trips && std::abs(*trips) <= 2 * reach * std::abs(loop.step->integer)) break;
        Conflicts races = find_races(loop, site, reach);
        if (races.variables.empty()) return Reach{reach, std::move(races.assumptions)};
    }
    return std::nullopt;
}

Block colour_blocks(Stmt loop, const Reach& reach, const Site& site) {
    // Enough rows that most of what a block adds to is still in the cache from the row before.
    constexpr std::int64_t rows = 8;
    const Polynomial work = work_of(loop, site);
    const bool has_rows = degree(work) > 1;
    const std::int64_t size = std::max(reach.iterations, has_rows ? std::min(rows, site.grain) : site.grain);
    Stmt blocks = cut_into_blocks(std::move(loop), size, site);
    const Var colour = temporary("colour", blocks.index->type);
    Stmt colours = for_loop(colour, integer(0), integer(1), nullptr, {}, blocks.position);
    colours.remark = std::exchange(blocks.remark, "");
    add_remark(colours, "coloured blocks: blocks of one colour are too far apart to collide");
    blocks.first = load(colour);
    blocks.step = integer(2, colour->type);
    colours.body = spread(std::move(blocks), reach.assumptions, "", site, work);
    return {std::move(colours)};
}

} // namespace ebbtide::transform
