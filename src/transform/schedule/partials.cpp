// Stores the partials in arrays with a margin of zeros, so that the gather needs no guards and has no rim.
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/rungs.h"
#include "transform/schedule/threads.h"
#include "transform/schedule/weights.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

Expr element_at(const Var& array, const Nest& nest, const Shift& back) {
    std::vector<Expr> subscripts;
    subscripts.reserve(back.size());
    for (std::size_t k = 0; k < back.size(); ++k) subscripts.push_back(add(load(nest.indices[k]), -back[k]));
    return load(array, std::move(subscripts));
}

/// The body, with stores of the partials in place of the increments.
Block store_partials(const Nest& nest, const PartialsPlan& plan, const std::vector<Var>& arrays) {
    std::map<const Stmt*, Block> stores;
    Block before, after;
    for (std::size_t k = 0; k < arrays.size(); ++k) {
        const auto& [summands, conditional] = plan.partials[k];
        const Expr element = element_at(arrays[k], nest, Shift(nest.indices.size()));
        const bool direct = summands.size() == 1 && !conditional;
        const Expr target = direct ? element : load(temporary(arrays[k]->name + "_sum", element->type));
        if (conditional) before.push_back(assign(target, number(0, target->type), nest.position));
        for (const auto& [stmt, value] : summands) {
            stores[stmt].push_back(assign(target, value, stmt->position));
            stores[stmt].back().accumulate = conditional || stmt != summands.front().first;
        }
        if (!direct) after.push_back(assign(element, target, nest.position));
    }
    const std::function<Block(const Block&)> replace = [&](const Block& block) {
        Block result;
        for (const Stmt& stmt : block) {
            if (plan.replaced.contains(&stmt)) {
                append(result, stores[&stmt]);
                continue;
            }
            Stmt& copy = result.emplace_back(stmt);
            copy.body = replace(stmt.body);
            copy.otherwise = replace(stmt.otherwise);
        }
        return result;
    };
    append(before, replace(nest.body));
    append(before, std::move(after));
    return before;
}

/// The loops of `producer`, widened to `padded` with zeros. Each margin is written along with its row, when
/// its cache lines are at hand anyway.
Block with_margins(const Nest& producer, const Box& padded, const std::vector<Var>& arrays,
                   const Site& site) {
    const std::size_t last = producer.indices.size() - 1;
    const Var& index = producer.indices[last];
    Block margin;
    for (const Var& array : arrays)
        margin.push_back(
            assign(element_at(array, producer, Shift(last + 1)), number(0, array->type), producer.position));
    if (site.for_device)
        return loops_over(producer, padded, 0, last + 1,
                          {if_then(is_within(producer, producer.box, last + 1, &padded), producer.body,
                                   margin, producer.position)},
                          site);
    const auto zeros = [&](const Polynomial& from, const Polynomial& to) {
        Block body = margin;
        if (to == from) substitute(body, {{index, to_expr(from, index->type)}});
        if (to == from - 1) body.clear();
        return to == from || body.empty()
                   ? body
                   : Block{independent_loop(producer, index, from, to, std::move(body), site)};
    };
    Block row = zeros(padded.lower[last], producer.box.lower[last] - 1);
    append(row, loops_over(producer, producer.box, last, last + 1, producer.body, site));
    append(row, zeros(producer.box.upper[last] + 1, padded.upper[last]));
    const Expr has_points = is_within(producer, producer.box, last, &padded);
    if (!is_constant(has_points, 1))
        row = {if_then(has_points, std::move(row), zeros(padded.lower[last], padded.upper[last]),
                       producer.position)};
    return loops_over(producer, padded, 0, last, std::move(row), site);
}

/// Shifts of rows, from `first` to `second` along each outer loop.
using ShiftRange = std::pair<Shift, Shift>;

/// Joins the ranges that adjoin along one loop and agree along the others.
std::vector<ShiftRange> join(std::vector<ShiftRange> ranges) {
    for (std::size_t k = ranges.front().first.size(); k-- > 0;)
        for (std::size_t a = 0; a < ranges.size(); ++a)
            for (std::size_t b = a + 1; b < ranges.size(); ++b) {
                ShiftRange next = ranges[a];
                next.first[k] = ranges[a].second[k] + 1;
                next.second[k] = ranges[b].second[k];
                if (next != ranges[b]) continue;
                ranges[a].second[k] = next.second[k];
                ranges.erase(ranges.begin() + static_cast<long>(b--));
            }
    return ranges;
}

/// Sets `from` and `to` to the ends of what a row receives. The corners of the box around a star-shaped
/// stencil receive nothing, and in a flat array they need not exist.
Block find_row_ends(const Nest& nest, const Stencil& stencil, const Var& from, const Var& to) {
    const std::size_t last = nest.indices.size() - 1;
    using Span = std::pair<std::int64_t, std::int64_t>;
    std::map<Shift, Span> rows;
    for (const Increment& increment : stencil.increments) {
        const std::int64_t along = increment.shift[last];
        Span& span = rows.try_emplace(Shift(increment.shift.begin(), increment.shift.end() - 1), along, along)
                         .first->second;
        span = {std::min(span.first, along), std::max(span.second, along)};
    }
    std::set<Span> spans;
    for (const auto& row : rows) spans.insert(row.second);

    const Box whole = targets_of(stencil, nest);
    const Type type = from->type;
    Block result{assign(load(from), to_expr(whole.upper[last] + 1, type), nest.position),
                 assign(load(to), to_expr(whole.lower[last] - 1, type), nest.position)};
    for (const Span& span : spans) {
        std::vector<ShiftRange> ranges;
        for (const auto& [shift, own] : rows)
            if (own.first <= span.first && own.second >= span.second) ranges.emplace_back(shift, shift);
        Expr receives = boolean(false);
        for (const auto& [least, greatest] : join(ranges))
            receives =
                apply(Op::Or, {receives, is_within(nest, shifted(nest.box, least, greatest), last, &whole)});
        if (spans.size() == 1 && is_constant(receives, 1)) return {};
        const Expr lower = to_expr(nest.box.lower[last] + span.first, type);
        const Expr upper = to_expr(nest.box.upper[last] + span.second, type);
        Block widen{assign(load(from), apply(Op::Min, {load(from), lower}), nest.position),
                    assign(load(to), apply(Op::Max, {load(to), upper}), nest.position)};
        append(result, is_constant(receives, 1) ? widen : Block{if_then(receives, widen, {}, nest.position)});
    }
    return result;
}

Block gather_stencil(const Nest& nest, const Stencil& stencil, const Expr& sum, const Site& site) {
    const std::size_t last = nest.indices.size() - 1;
    const Position& origin = stencil.increments.front().stmt->position;
    Block update{accumulate(stencil.element, sum, origin)};
    Box box = targets_of(stencil, nest);
    Block row;
    if (std::ranges::any_of(stencil.increments, &Increment::conditional)) {
        // An element that nothing was added to need not exist.
        const Expr total = load(temporary(stencil.element->var->name + "_sum", sum->type));
        update = {assign(total, sum, origin),
                  if_then(apply(Op::NotEqual, {total, number(0, sum->type)}),
                          {accumulate(stencil.element, total, nest.position)}, {}, nest.position)};
    } else if (last > 0) {
        const Var from = temporary(nest.indices[last]->name + "_from", nest.indices[last]->type);
        const Var to = temporary(nest.indices[last]->name + "_to", from->type);
        row = find_row_ends(nest, stencil, from, to);
        if (!row.empty() && site.for_device) {
            const Expr index = load(nest.indices[last]);
            row.push_back(if_then(
                both(apply(Op::GreaterEqual, {index, load(from)}), apply(Op::LessEqual, {index, load(to)})),
                std::move(update), {}, nest.position));
            return loops_over(nest, box, 0, last + 1, std::move(row), site);
        }
        if (!row.empty()) box.lower[last] = Polynomial(load(from)), box.upper[last] = Polynomial(load(to));
    }
    append(row, loops_over(nest, box, last, last + 1, std::move(update), site));
    return loops_over(nest, box, 0, last, std::move(row), site);
}

} // namespace

Block gather_partials(const Nest& nest, const PartialsPlan& plan, const std::string& remark,
                      const Site& site) {
    const std::size_t depth = nest.indices.size();
    Shift margin(depth), before(depth);
    std::vector<Dimension> bounds;
    std::vector<Polynomial> lengths;
    for (std::size_t k = 0; k < depth; ++k) {
        for (const Stencil& stencil : plan.stencils)
            margin[k] = std::max(margin[k], stencil.greatest[k] - stencil.least[k]);
        before[k] = -margin[k];
        const Type type = nest.indices[k]->type;
        bounds.push_back(
            {to_expr(nest.box.lower[k] - margin[k], type), to_expr(nest.box.upper[k] + margin[k], type)});
        const Polynomial length = nest.box.upper[k] - nest.box.lower[k];
        if (std::ranges::count(lengths, length) == 0) lengths.push_back(length);
    }
    Block result;
    std::vector<Var> arrays;
    for (const PartialsPlan::Partial& partial : plan.partials) {
        const auto& [stmt, value] = partial.summands.front();
        const Var& named = value->op == Op::Load ? value->var : stmt->target->var;
        arrays.push_back(temporary_array(named->name + "_partial", value->type, bounds));
        result.push_back(allocate_pooled(arrays.back(), bounds, false));
    }
    Nest producer = nest;
    producer.body = store_partials(nest, plan, arrays);
    const Stmt plain = loop_of(producer, site);
    const Conflicts races = find_races(plain, site);
    Site producing = site;
    producing.may_thread &= races.variables.empty();
    const auto work = depth > 1 ? std::optional(work_of(plain, site)) : std::nullopt;
    for (Stmt& stmt : with_margins(producer, shifted(nest.box, before, margin), arrays, site)) {
        const bool is_margin =
            stmt.kind != Kind::For || (depth == 1 && !site.for_device && !same(stmt.first, plain.first));
        append(result,
               is_margin
                   ? Block{std::move(stmt)}
                   : spread(std::move(stmt), races.assumptions,
                            remark + "partials, then gather: each point stores what its neighbours need",
                            producing, work));
    }

    for (std::size_t k = 0; k < plan.stencils.size(); ++k) {
        std::vector<Term> terms;
        for (const PartialsPlan::Use& use : plan.uses)
            if (use.stencil == k)
                terms.push_back({use.weight, element_at(arrays[use.partial], nest, use.shift)});
        if (terms.empty()) continue;
        const Stencil& stencil = plan.stencils[k];

        append(result, spread(gather_stencil(nest, stencil, sum_of(terms), site).front(), plan.assumptions[k],
                              "gathers the partials into " + stencil.element->var->name, site, work));
    }
    for (const Var& array : arrays) result.push_back(free_pooled(array));
    const Expr has_points = all_nonnegative(lengths);
    return is_constant(has_points, 1) ? result
                                      : Block{if_then(has_points, std::move(result), {}, nest.position)};
}

} // namespace ebbtide::transform
