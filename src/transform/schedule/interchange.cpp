#include "ir/build.h"
#include "transform/schedule/rungs.h"
#include "transform/schedule/threads.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

Nest with_outermost(Nest nest, std::size_t level) {
    const auto raise = [&](auto& list) {
        const auto moved = list.begin() + static_cast<long>(level);
        std::rotate(list.begin(), moved, moved + 1);
    };
    raise(nest.indices);
    raise(nest.box.lower);
    raise(nest.box.upper);
    return nest;
}

/// Threads take strips of the innermost loop, so that each still runs along rows.
Stmt in_strips(const Nest& nest, Block& before, const Site& site) {
    constexpr std::int64_t strips = 16;
    constexpr std::int64_t narrowest = 64;
    const std::size_t last = nest.indices.size() - 1;
    const Type type = nest.indices[last]->type;
    const std::int64_t unit = std::min(narrowest, site.grain);
    const Expr length = to_expr(nest.box.upper[last] - nest.box.lower[last], type);
    const Expr units = apply(Op::Max, {divide(length, integer(strips * unit, type)), integer(1, type)});
    Stmt row = loops_over(nest, nest.box, last, last + 1, nest.body, site).front();
    const Polynomial width = block_size(row, unit * Polynomial(units), before);
    Stmt outer = cut_into_blocks(std::move(row), width, site);
    outer.body = loops_over(nest, nest.box, 0, last, std::move(outer.body), site);
    complete_privates(outer, site);
    return outer;
}

} // namespace

std::optional<Block> interchange(const Nest& nest, const std::string& remark, const Site& site) {
    for (std::size_t level = 1; level < nest.indices.size(); ++level) {
        Stmt loop = loop_of(with_outermost(nest, level), site);
        const Conflicts races = find_races(loop, site);
        if (!races.variables.empty()) continue;
        const Polynomial work = work_of(loop, site);
        Block result;
        if (level + 1 == nest.indices.size()) loop = in_strips(nest, result, site);
        append(result,
               spread(std::move(loop), races.assumptions,
                      remark + "gather: the loop over " + nest.indices[level]->name + " goes outermost", site,
                      work));
        return result;
    }
    return std::nullopt;
}

} // namespace ebbtide::transform
