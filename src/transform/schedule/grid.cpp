#include "transform/schedule/grid.h"

#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/threads.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

/// Enough threads to fill a GPU make a sum's parts, and this many then add those up.
constexpr std::int64_t most_parts = 1 << 17, adders = 512;

void count_iterations(Stmt& loop) {
    const Var counter = temporary(loop.index->name + "_count", loop.index->type);
    substitute(loop.body, {{loop.index, add(loop.first, mul(load(counter), loop.step))}});
    loop.last = to_expr(trips_of(loop) - 1, counter->type);
    loop.index = counter;
    loop.first = integer(0, counter->type);
    loop.step = integer(1, counter->type);
}

/// As deep as the points stay apart. Adds what that assumes.
Nest race_free_nest(const Stmt& loop, std::vector<Polynomial>& assumptions, const Site& site) {
    const Nest deepest = nest_at(loop).value_or(Nest{});
    const Stmt outermost = loop_of(deepest, site);
    const VarSet indices(deepest.indices.begin(), deepest.indices.end()), sums = sums_of(loop, site);
    Site inside = site;
    std::size_t depth = 1;
    for (const Stmt* level = &outermost; depth < deepest.indices.size(); ++depth) {
        enter(inside.facts, enclosure_of(*level));
        level = &level->body.front();
        const Conflicts races = find_races(*level, inside);
        const auto varies = [&](const Polynomial& p) {
            return mentions(p, indices) || mentions(p, deepest.privates);
        };
        if (!races.variables.empty() || std::ranges::any_of(races.assumptions, varies) ||
            !std::ranges::includes(sums, sums_of(*level, inside), ById{}))
            break;
        for (const Polynomial& p : races.assumptions)
            if (std::ranges::count(assumptions, p) == 0) assumptions.push_back(p);
    }
    return nest_at(loop, depth).value_or(Nest{});
}

Stmt as_grid(const Nest& nest, const std::string& remark, const Site& site) {
    Stmt loop = loop_of(nest, site, remark);
    Stmt* level = &loop;
    for (std::size_t k = 0; k < nest.indices.size(); ++k, level = level->body.data())
        level->parallel.threads = true;
    return loop;
}

Expr scalar_for(const std::string& name, const Expr& value, Block& before, const Position& position) {
    if (value->op == Op::Integer) return value;
    before.push_back(assign(load(temporary(name, value->type)), value, position));
    return before.back().target;
}

/// Adds `count` parts of each sum to it: first side by side, and then the few that are left.
Block add_up(const VarMap<Var>& parts, const Expr& count, const Position& position, const Site& site) {
    const Var adder = temporary("adder", Type::I32), k = temporary("k", Type::I32);
    const Expr last_adder = add(apply(Op::Min, {count, integer(adders)}), -1);
    Nest first{
        .indices = {adder}, .box = {{0}, {Polynomial(last_adder)}}, .disjoint = true, .position = position};
    Block second;
    for (const auto& [sum, array] : parts) {
        const Expr own = load(array, {load(adder)}),
                   running = load(temporary(sum->name + "_part", sum->type));
        first.body.push_back(assign(running, own, position));
        first.body.push_back(for_loop(k, add(load(adder), adders), add(count, -1), integer(adders),
                                      {accumulate(running, load(array, {load(k)}), position)}, position));
        first.body.push_back(assign(own, running, position));
        second.push_back(accumulate(load(sum), own, position));
    }
    Block result;
    if (integer_value(count).value_or(adders + 1) > adders)
        result.push_back(
            if_then(apply(Op::Greater, {count, integer(adders)}), {as_grid(first, "", site)}, {}, position));
    result.push_back(for_loop(adder, integer(0), last_adder, nullptr, std::move(second), position));
    return result;
}

/// A thread strides along the outermost loop, so that neighbours still read neighbouring elements.
Block with_sums(Nest nest, const VarSet& sums, const std::string& remark, const Site& site) {
    const Position& position = nest.position;
    Block result;
    Polynomial width = 1, place = 0;
    for (std::size_t k = nest.indices.size(); k-- > 1;) {
        place = place + width * (Polynomial(load(nest.indices[k])) - nest.box.lower[k]);
        width = width * extreme(Op::Max, {nest.box.upper[k] - nest.box.lower[k] + 1, 1}, {}, Type::I32);
    }
    const Var index = nest.indices[0], start = temporary(index->name + "_start", index->type);
    const Expr most_rows =
        apply(Op::Max, {divide(integer(most_parts), to_expr(width, Type::I32)), integer(1)});
    const Expr trips = to_expr(
        extreme(Op::Max, {nest.box.upper[0] - nest.box.lower[0] + 1, 1}, {}, index->type), index->type);
    const Expr rows = scalar_for(index->name + "_stride",
                                 convert(apply(Op::Min, {trips, most_rows}), Type::I32), result, position);
    const Expr count =
        scalar_for("part_count", to_expr(Polynomial(rows) * width, Type::I32), result, position);
    place = place + width * Polynomial(load(start));

    VarMap<Var> parts;
    Block thread, stores;
    for (const Var& sum : sums) {
        const Var part = temporary(sum->name + "_part", sum->type);
        parts[sum] = temporary_array(sum->name + "_parts", sum->type, {{integer(0), add(count, -1)}});
        // An inner loop may be empty, and then no thread stores its part.
        result.push_back(allocate_pooled(parts[sum], parts[sum]->shape, nest.indices.size() > 1));
        rename(nest.body, {{sum, part}});
        thread.push_back(assign(load(part), number(0, sum->type), position));
        stores.push_back(assign(load(parts[sum], {to_expr(place, Type::I32)}), load(part), position));
    }
    thread.push_back(for_loop(index, to_expr(nest.box.lower[0] + Polynomial(load(start)), index->type),
                              to_expr(nest.box.upper[0], index->type), rows, std::move(nest.body), position));
    thread.back().parallel.is_raised = true;
    append(thread, std::move(stores));
    nest.body = std::move(thread);
    nest.indices[0] = start;
    nest.box.lower[0] = 0;
    nest.box.upper[0] = Polynomial(rows) - 1;
    result.push_back(as_grid(nest, remark, site));
    append(result, add_up(parts, count, position, site));
    for (const auto& [sum, array] : parts) result.push_back(free_pooled(array));
    return result;
}

} // namespace

Block spread_over_grid(Stmt loop, const std::vector<Polynomial>& given, const Site& site) {
    if (!integer_value(loop.step)) count_iterations(loop);
    if (!nest_at(loop, 1)) return as_block(std::move(loop));
    std::vector<Polynomial> assumptions = given;
    const Nest nest = race_free_nest(loop, assumptions, site);
    const VarSet sums = sums_of(loop, site);
    Block grid =
        sums.empty() ? as_block(as_grid(nest, loop.remark, site)) : with_sums(nest, sums, loop.remark, site);
    const Expr test = all_nonnegative(assumptions);
    if (is_constant(test, 1)) return grid;
    const Position position = loop.position;
    loop.remark = "in order, where the strides let iterations overlap";
    Block in_order = as_block(std::move(loop));
    refresh_labels(in_order);
    return as_block(if_then(test, std::move(grid), std::move(in_order), position));
}

} // namespace ebbtide::transform
