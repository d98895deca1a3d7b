#include "transform/derive/row_tables.h"

#include "ir/build.h"
#include "transform/derive/shadows.h"
#include "transform/rules/stop.h"

namespace ebbtide::transform {
using namespace ir;
namespace {

std::size_t own_rank(const Var& array) { return (array->field ? array->field : array)->shape.size(); }
Expr wide(const Expr& value) { return convert(value, Type::I64); }
Expr length_of(const Dimension& range) {
    return apply(Op::Max, {add(wide(sub(range.upper, range.lower)), 1), integer(0)});
}

} // namespace

bool is_row_table(const Var& array) {
    const auto last = static_cast<int>(array->shape.size()) - 1;
    return own_rank(array) >= 2 && !array->links.empty() && array->links.back().dimension == last &&
           level_of(array, last - 1).first + 1 == static_cast<std::size_t>(last);
}

void part_rows(Extent& extent, Block& entry) {
    const Var& array = extent.var;
    if (!is_row_table(array)) return;
    std::vector<Dimension>& box = extent.known;
    Dimension& rows = box[box.size() - 2];
    Dimension& row = box.back();
    for (Expr* bound : {&rows.upper, &row.lower, &row.upper}) {
        const Expr copy = load(temporary("bound", Type::I64));
        entry.push_back(assign(copy, *bound));
        *bound = copy;
    }
    std::vector<Expr> first;
    first.reserve(box.size());
    for (const Dimension& dimension : box) first.push_back(dimension.lower);
    first.back() = integer(0);
    std::vector<Expr> second = first;
    second[box.size() - 2] = add(rows.lower, 1);

    const Expr pitch = load(temporary("pitch", Type::I64));
    const Expr overlaps =
        both(apply(Op::Greater, {pitch, integer(0)}), apply(Op::Less, {pitch, length_of(row)}));
    Block mend{assign(rows.upper, apply(Op::Max, {rows.upper, divide(row.upper, pitch)})),
               assign(row.lower, integer(0)), assign(row.upper, add(pitch, -1))};
    const Stmt stop = stop_with(
        "the rows of '" + array->name + "' overlap in a way that its derivative cannot follow", Language::C);
    const Expr is_simple =
        both(boolean(own_rank(array) == 2), both(apply(Op::Equal, {rows.lower, integer(0)}),
                                                 apply(Op::GreaterEqual, {row.lower, integer(0)})));
    Block measuring{assign(pitch, source_text({"(&$1 - &$0)"}, Type::I64,
                                              {address(array, first), address(array, second)})),
                    if_then(overlaps, {if_then(is_simple, std::move(mend), {stop})})};
    entry.push_back(if_then(apply(Op::Less, {rows.lower, rows.upper}), std::move(measuring)));
    entry.back().remark = "a row of " + array->name + " may run on into the next";
}

Block allocate_rows(const Expr& table, const Dimension& rows, const Dimension& row) {
    const Var& var = table->var;
    const Var block = row_pointer(var, var->shape.size() - 1);
    block->name = var->name + "_block";
    if (var->alias_class == 0) var->alias_class = -var->id;
    block->alias_class = var->alias_class;
    // Each row's element 0 must lie in the block too.
    const Dimension span{apply(Op::Min, {row.lower, integer(0)}), row.upper};
    const Var index = temporary("row", Type::I64);
    std::vector<Expr> handle = table->operands;
    handle.push_back(load(index));
    const Expr start = sub(mul(sub(load(index), wide(rows.lower)), length_of(span)), wide(span.lower));
    return {allocate_pooled(block, {{integer(0), mul(length_of(rows), length_of(span))}}, true),
            for_loop(index, rows.lower, rows.upper, nullptr,
                     {{.kind = Kind::Bind,
                       .target = address(var, std::move(handle)),
                       .value = address(block, {start})}})};
}

} // namespace ebbtide::transform
