#include "transform/prepare/rebase.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/ops.h"
#include "transform/prepare/views.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// How one dimension of the window runs through the storage.
struct Axis {
    int dimension = -1; ///< -1 where the window points at a scalar.
    Expr first, step;   ///< Null if both have the same subscripts.
};

/// Whether the elements from `dimension` on form one row, so that an element can be the start of a window.
bool can_start_in(const Var& array, std::size_t dimension) {
    return level_of(array, dimension).first == dimension ||
           (array->owner && array->owner->shape.size() == dimension);
}

std::optional<std::vector<Axis>> axes_of(const Var& window, const Expr& storage) {
    const Var& array = storage->var;
    const std::vector<Expr>& given = storage->operands;
    std::vector<Axis> axes;
    for (std::size_t d = 0; d < given.size(); ++d)
        if (is_range(given[d]))
            axes.push_back({static_cast<int>(d), given[d]->operands[0], given[d]->operands[2]});
    const std::size_t left = array->shape.size() - given.size();
    if (axes.empty() && window->shape.size() == left + 1) {
        if (given.empty())
            axes.emplace_back();
        else if (window->unit_dimensions.contains(0) || can_start_in(array, given.size() - 1))
            axes.push_back({static_cast<int>(given.size()) - 1, given.back(), integer(1)});
    }
    if (axes.size() + left != window->shape.size()) return std::nullopt;
    for (std::size_t d = given.size(); d < array->shape.size(); ++d) {
        const auto& [lower, upper] = window->shape[axes.size()];
        const Dimension& actual = array->shape[d];
        const bool fixes_layout = !axes.empty() && upper && !window->assumed_shape;
        if (fixes_layout &&
            !(actual.lower && actual.upper && same(sub(upper, lower), sub(actual.upper, actual.lower))))
            return std::nullopt;
        const auto dimension = static_cast<int>(d);
        if (!lower || same(lower, actual.lower))
            axes.push_back({dimension});
        else if (level_of(array, d).first <= given.size())
            axes.push_back({dimension, lower_bound(array, dimension, given), integer(1)});
        else
            return std::nullopt;
    }
    return axes;
}

/// The storage's subscripts for the leading ones of the window. The rest must be the same in both.
std::optional<std::vector<Expr>> subscripts_for(const Var& window, const std::vector<Axis>& axes,
                                                const Expr& storage, const std::vector<Expr>& subscripts) {
    std::vector<Expr> result = storage->operands;
    for (std::size_t k = 0; k < axes.size(); ++k) {
        const auto& [dimension, first, step] = axes[k];
        if (k >= subscripts.size()) {
            if (first || dimension < 0) return std::nullopt;
            continue;
        }
        if (dimension < 0) {
            if (!is_constant(subscripts[k], 0)) return std::nullopt;
            continue;
        }
        const Expr lower = window->shape[k].lower ? window->shape[k].lower : integer(1);
        const auto moved = [&, &first = first, &step = step](const Expr& subscript) {
            return first ? along(first, step, subscript, lower) : subscript;
        };
        const Expr& own = subscripts[k];
        result.resize(std::max<std::size_t>(result.size(), dimension + 1));
        result[dimension] = !is_range(own) ? moved(own)
                                           : range(moved(own->operands[0]), moved(own->operands[1]),
                                                   first ? mul(step, own->operands[2]) : own->operands[2]);
    }
    return result;
}

} // namespace

bool is_structured(const Var& window, const Expr& storage) {
    const std::size_t given = storage->operands.size();
    return window->type == Type::Object || window->owner || !window->links.empty() ||
           !window->unit_dimensions.empty() || is_scattered(storage->var) || !is_array(storage->var) ||
           (given > 0 && given < storage->var->shape.size());
}

Expr rebased(const Expr& node, const Expr& storage) {
    const Var& window = node->var;
    const Var& array = storage->var;
    const auto axes = window->type == array->type ? axes_of(window, storage) : std::nullopt;
    if (!axes) return nullptr;
    const bool is_bound_query = node->op == Op::LowerBound || node->op == Op::UpperBound;
    if (is_bound_query && ((*axes)[node->integer].first || (*axes)[node->integer].dimension < 0)) {
        const Expr& lower = window->shape[node->integer].lower;
        if (node->op != Op::UpperBound || !window->assumed_shape || !lower) return nullptr;
        return convert(add(extent_through(storage, static_cast<int>(node->integer)), add(lower, -1)),
                       node->type);
    }
    std::vector<Expr> own = node->operands;
    if (is_bound_query) own.resize(window->shape.size(), integer(0));
    const auto subscripts = subscripts_for(window, *axes, storage, own);
    if (!subscripts) return nullptr;
    switch (node->op) {
    case Op::Load: return load(array, *subscripts);
    case Op::Address: return address(array, *subscripts);
    case Op::IsBound: return handle_at(address(array, *subscripts)) ? is_bound(array, *subscripts) : nullptr;
    case Op::LowerBound:
        return convert(lower_bound(array, (*axes)[node->integer].dimension, *subscripts), node->type);
    default:
        const int dimension = (*axes)[node->integer].dimension;
        return convert(upper_bound(array, dimension, *subscripts), node->type);
    }
}

} // namespace ebbtide::transform
