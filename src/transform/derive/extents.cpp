#include "transform/derive/extents.h"

#include "ir/build.h"
#include "transform/derive/shadows.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

Block rows_from(const Extent& extent, Extent::Subscripts row, std::size_t end,
                const std::function<Block(const Extent::Subscripts&)>& body) {
    const std::size_t k = row.size();
    const Expr there =
        extent.names_var && handle_at(address(extent.var, row)) ? is_bound(extent.var, row) : nullptr;
    Block code;
    if (k == end) {
        code = body(row);
    } else if (extent.var->unit_dimensions.contains(static_cast<int>(k))) {
        row.push_back(integer(0));
        code = rows_from(extent, std::move(row), end, body);
    } else {
        const Dimension range = extent.bounds({k, k + 1}, row)[0];
        const Var index = temporary("row", range.upper->type == Type::I32 ? Type::I32 : Type::I64);
        row.push_back(load(index));
        code = rows_from(extent, std::move(row), end, body);
        if (!code.empty()) code = {for_loop(index, range.lower, range.upper, nullptr, std::move(code))};
    }
    return there && !code.empty() ? Block{if_then(there, std::move(code))} : code;
}

} // namespace

std::vector<Level> levels_of(const Var& var) {
    std::vector<Level> levels{level_of(var, 0)};
    for (const Link& link : var->links)
        levels.push_back(level_of(var, static_cast<std::size_t>(link.dimension)));
    return levels;
}

bool can_measure(const Var& var, const Level& level, Language language) {
    if (level.storage == Storage::Allocatable) return true;
    if (language == Language::Fortran && (level.storage == Storage::Pointer || var->assumed_shape))
        return true;
    for (std::size_t d = level.first; d < level.end; ++d)
        if (!var->shape[d].lower || !var->shape[d].upper) return false;
    return true;
}

bool can_measure(const Var& var, Language language) {
    return std::ranges::all_of(levels_of(var),
                               [&](const Level& level) { return can_measure(var, level, language); });
}

void freeze(std::vector<Dimension>& box, Block& code) {
    for (Dimension& dimension : box)
        for (Expr* bound : {&dimension.lower, &dimension.upper}) {
            if (integer_value(*bound)) continue;
            const Expr copy = load(temporary("bound", (*bound)->type));
            code.push_back(assign(copy, *bound));
            *bound = copy;
        }
}

std::vector<Dimension> Extent::bounds(const Level& level, const Subscripts& row) const {
    std::vector<Dimension> box;
    box.reserve(level.end - level.first);
    for (std::size_t d = level.first; d < level.end; ++d) {
        const int dimension = static_cast<int>(d);
        box.push_back(known.empty()
                          ? Dimension{lower_bound(var, dimension, row), upper_bound(var, dimension, row)}
                          : known[d]);
    }
    return box;
}

Block Extent::each_row(const Level& level, const std::function<Block(const Subscripts&)>& body) const {
    Block code = rows_from(*this, {}, level.first, body);
    return names_var ? if_present(var, std::move(code)) : code;
}

Block Extent::each_element(Language language, const std::function<Stmt(const Subscripts&)>& body) const {
    const Level last = levels_of(var).back();
    return each_row(last, [&](const Subscripts& row) {
        return Block{for_each_element(bounds(last, row), language, [&](const Subscripts& at) {
            Subscripts all = row;
            all.insert(all.end(), at.begin(), at.end());
            return body(all);
        })};
    });
}

Extent::Subscripts Extent::in(const Var& other, const Subscripts& subscripts) const {
    Subscripts result;
    result.reserve(subscripts.size());
    for (std::size_t d = 0; d < subscripts.size(); ++d) {
        const int dimension = static_cast<int>(d);
        const Expr own = var->shape[d].lower ? var->shape[d].lower : bounds({d, d + 1}, subscripts)[0].lower;
        const Expr theirs = lower_bound(other, dimension, result);
        result.push_back(same(own, theirs) ? subscripts[d] : add(sub(subscripts[d], own), theirs));
    }
    return result;
}

} // namespace ebbtide::transform
