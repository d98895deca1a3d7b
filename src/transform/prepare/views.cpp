#include "transform/prepare/views.h"

#include "ir/build.h"
#include "ir/ops.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

Expr extent(const Dimension& dimension) { return sub(dimension.upper, add(dimension.lower, -1)); }

bool same_inner_extents(const Var& a, const Var& b) {
    for (std::size_t k = 1; k < a->shape.size(); ++k) {
        const Dimension& left = a->shape[k];
        const Dimension& right = b->shape[k];
        if (!left.lower || !left.upper || !right.lower || !right.upper || !same(extent(left), extent(right)))
            return false;
    }
    return true;
}

std::optional<Expr> flat_offset(const Var& window, const std::vector<Expr>& subscripts) {
    Expr offset = sub(subscripts[0], window->shape[0].lower);
    for (std::size_t k = 1; k < subscripts.size(); ++k) {
        if (!window->shape[k].upper) return std::nullopt;
        offset = add(mul(offset, extent(window->shape[k])), sub(subscripts[k], window->shape[k].lower));
    }
    return offset;
}

} // namespace

Expr along(const Expr& first, const Expr& step, const Expr& subscript, const Expr& lower) {
    if (!is_constant(step, 1)) return add(first, mul(step, sub(subscript, lower)));
    const Expr offset = sub(first, lower);
    return add(offset, subscript);
}

std::optional<std::vector<Expr>> subscripts_through(const Var& window, const Expr& storage,
                                                    const std::vector<Expr>& subscripts) {
    const Var& array = storage->var;
    const std::size_t rank = window->shape.size();
    const auto has_lower = [](const Dimension& dimension) { return dimension.lower != nullptr; };
    if (!is_array(array) || array->type != window->type || !std::ranges::all_of(window->shape, has_lower))
        return std::nullopt;

    std::vector<Expr> result;
    if (const std::size_t ranges = std::ranges::count_if(storage->operands, is_range)) {
        if (ranges != rank || (rank > 1 && !window->assumed_shape)) return std::nullopt;
        std::size_t k = 0;
        for (const Expr& operand : storage->operands) {
            if (!is_range(operand)) {
                result.push_back(operand);
                continue;
            }
            result.push_back(
                along(operand->operands[0], operand->operands[2], subscripts[k], window->shape[k].lower));
            ++k;
        }
        return result;
    }
    const bool whole = storage->operands.empty();
    if (whole && rank == array->shape.size() &&
        (window->assumed_shape || same_inner_extents(window, array))) {
        for (std::size_t k = 0; k < rank; ++k)
            result.push_back(along(lower_bound(array, k), integer(1), subscripts[k], window->shape[k].lower));
        return result;
    }
    if (array->shape.size() != 1) return std::nullopt;
    const Expr first = whole ? lower_bound(array, 0) : storage->operands[0];
    if (rank == 1) return std::vector{along(first, integer(1), subscripts[0], window->shape[0].lower)};
    const auto offset = flat_offset(window, subscripts);
    return offset ? std::optional(std::vector{add(first, *offset)}) : std::nullopt;
}

Expr extent_through(const Expr& storage, int dimension) {
    const auto at_least_zero = [](const Expr& count) { return apply(Op::Max, {count, integer(0)}); };
    for (const Expr& operand : storage->operands) {
        if (!is_range(operand) || dimension-- != 0) continue;
        const Expr& step = operand->operands[2];
        return at_least_zero(divide(add(sub(operand->operands[1], operand->operands[0]), step), step));
    }
    dimension += static_cast<int>(storage->operands.size());
    return at_least_zero(extent({lower_bound(storage->var, dimension, storage->operands),
                                 upper_bound(storage->var, dimension, storage->operands)}));
}

} // namespace ebbtide::transform
