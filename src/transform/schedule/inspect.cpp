// Blocks that are coloured at run time, from the subscripts that each is about to add to. The colours depend
// on the data alone, so the bits do not depend on the number of threads.
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/footprint.h"
#include "transform/schedule/rungs.h"
#include "transform/schedule/threads.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

/// Each pair of blocks is compared.
constexpr std::int64_t most_blocks = 64;

/// What is worked out about the blocks. Colours count from 0.
struct Tables {
    Var low, high; ///< By block and span.
    Var colour;    ///< By block.
    Var barred;    ///< By colour: 1 more than the latest block that cannot have it.
    Var count;     ///< By colour: how many blocks have it.
    Var member;    ///< By colour and rank: the block.
    Var last_colour;
};

Tables tables_for(const Stmt& blocks, const std::vector<Span>& spans) {
    const Type type = blocks.index->type;
    Type widest = Type::I32;
    for (const Span& span : spans) widest = std::max(widest, span.low->type);
    const Dimension by_block{integer(0), integer(most_blocks - 1)};
    const Dimension by_span{integer(0), integer(std::ssize(spans) - 1)};
    return {temporary_array("span_low", widest, {by_block, by_span}),
            temporary_array("span_high", widest, {by_block, by_span}),
            temporary_array("colour_of", type, {by_block}),
            temporary_array("colour_barred", type, {by_block}),
            temporary_array("colour_count", type, {by_block}),
            temporary_array("colour_member", type, {by_block, by_block}),
            temporary("last_colour", type)};
}

/// Enough iterations to be worth a thread, and no more than `most_blocks` blocks.
Polynomial size_of_blocks(const Stmt& loop, const Site& site) {
    const Type type = index_type(loop.first);
    const Expr share = divide(to_expr(trips_of(loop) + most_blocks - 1, type), integer(most_blocks, type));
    const Expr each = apply(Op::Max, {to_expr(work_of_iteration(loop, site), Type::I64), integer(1)});
    const Expr least = convert(divide(integer(site.grain, Type::I64), each), type);
    return extreme(Op::Max, {Polynomial(share), Polynomial(least), 1}, {}, type);
}

/// Fills in `low` and `high`.
Stmt measure_blocks(Stmt blocks, const Footprint& footprint, const Tables& tables, const Site& site) {
    const Position position = blocks.position;
    Stmt loop = std::move(blocks.body.front());
    loop.body = footprint.body;
    loop.parallel = {};
    Block before, after;
    for (const Span& span : footprint.spans) {
        const Type type = span.low->type;
        const Expr huge =
            integer(type == Type::I64 ? 1LL << 62 : std::numeric_limits<std::int32_t>::max(), type);
        const std::vector<Expr> entry{load(blocks.index), integer(&span - footprint.spans.data())};
        append(before,
               {assign(load(span.low), huge, position), assign(load(span.high), neg(huge), position)});
        append(after, {assign(load(tables.low, entry), load(span.low), position),
                       assign(load(tables.high, entry), load(span.high), position)});
    }
    blocks.body = std::move(before);
    blocks.body.push_back(std::move(loop));
    append(blocks.body, std::move(after));
    refresh_labels(blocks.body);
    blocks.remark = "the subscripts that each block will add to";
    blocks.parallel.threads = true;
    complete_privates(blocks, site);
    return blocks;
}

/// Bars the colour of block `earlier` from `block` if two spans of one array overlap.
Block bar_overlaps(const Expr& block, const Expr& earlier, const std::vector<Span>& spans,
                   const Tables& tables) {
    const Var own = temporary("span", Type::I32);
    const Var other = temporary("other_span", Type::I32);
    Block tests;
    for (std::int64_t first = 0, count = 0; first < std::ssize(spans); first += count) {
        count = std::ranges::count(spans, spans[first].array, &Span::array);
        const std::vector<Expr> a{block, count == 1 ? integer(first) : load(own)};
        const std::vector<Expr> b{earlier, count == 1 ? integer(first) : load(other)};
        Stmt test = if_then(both(apply(Op::LessEqual, {load(tables.low, a), load(tables.high, b)}),
                                 apply(Op::LessEqual, {load(tables.low, b), load(tables.high, a)})),
                            {assign(load(tables.barred, {load(tables.colour, {earlier})}), add(block, 1))});
        if (count > 1)
            for (const Var& index : {other, own})
                test = for_loop(index, integer(first), integer(first + count - 1), nullptr, {test});
        tests.push_back(std::move(test));
    }
    return tests;
}

Stmt choose_colours(const Stmt& blocks, const std::vector<Span>& spans, const Tables& tables) {
    const Expr block = load(blocks.index);
    const Expr earlier = load(temporary("earlier_block", block->type));
    const Expr colour = load(temporary("free_colour", block->type));
    const Expr count = load(tables.count, {colour});
    Stmt loop =
        for_loop(blocks.index, blocks.first, blocks.last, nullptr,
                 {for_loop(earlier->var, integer(0), add(block, -1), nullptr,
                           bar_overlaps(block, earlier, spans, tables)),
                  assign(colour, integer(0)),
                  while_loop(apply(Op::Greater, {load(tables.barred, {colour}), block}),
                             {assign(colour, add(colour, 1))}),
                  assign(load(tables.colour, {block}), colour),
                  assign(load(tables.member, {colour, count}), block), assign(count, add(count, 1)),
                  assign(load(tables.last_colour), apply(Op::Max, {load(tables.last_colour), colour}))},
                 blocks.position);
    loop.remark = "each block takes the first colour that no block which it overlaps has";
    return loop;
}

} // namespace

std::optional<Block> colour_by_inspection(const Stmt& loop, const Conflicts& races, const Site& site,
                                          std::string& obstacle) {
    if (constant_value(work_of(loop, site) - 2 * site.grain).value_or(0) < 0)
        return blocked(obstacle, "the loop is too short for threads");
    const auto footprint = footprint_of(loop, races.variables, site);
    if (!footprint)
        return blocked(obstacle, "the subscripts do not move with the index, or come from a call, the tape "
                                 "or an array that the loop writes");
    Block result;
    Stmt blocks = cut_into_blocks(loop, block_size(loop, size_of_blocks(loop, site), result), site);
    const Tables tables = tables_for(blocks, footprint->spans);
    const auto arrays = {tables.low, tables.high, tables.colour, tables.barred, tables.count, tables.member};
    for (const Var& table : arrays)
        result.push_back(
            allocate_pooled(table, table->shape, table == tables.barred || table == tables.count));
    append(result,
           {if_then(apply(Op::Greater, {blocks.last, blocks.first}),
                    {measure_blocks(blocks, *footprint, tables, site)}),
            assign(load(tables.last_colour), integer(0)), choose_colours(blocks, footprint->spans, tables)});

    const Expr colour = load(temporary("colour", blocks.index->type));
    const Expr count = load(tables.count, {colour});
    Stmt colours = for_loop(colour->var, integer(0), load(tables.last_colour), nullptr, {}, loop.position);
    colours.remark = std::exchange(blocks.remark, "");
    add_remark(colours, "coloured blocks, by inspection: blocks of one colour add to different elements");
    const Var block = std::exchange(blocks.index, temporary("member", colour->type));
    blocks.last = add(count, -1);
    blocks.body.insert(blocks.body.begin(),
                       assign(load(block), load(tables.member, {colour, load(blocks.index)})));
    complete_privates(blocks, site);
    std::vector<Polynomial> conditions = races.assumptions;
    conditions.push_back(Polynomial(count) - 2);
    colours.body = spread(std::move(blocks), conditions, "", site, 2 * site.grain);
    result.push_back(std::move(colours));
    for (const Var& table : arrays) result.push_back(free_pooled(table));
    return result;
}

} // namespace ebbtide::transform
