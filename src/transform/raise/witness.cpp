#include "transform/raise/witness.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform::cuda {
using namespace ir;
using analysis::Access;
using analysis::Enclosure;
namespace {

constexpr std::int64_t threads_tried = 40, turns_tried = 2;

/// The threads that reach each element.
using Reached = std::map<std::vector<std::int64_t>, std::set<std::int64_t>>;

std::optional<std::int64_t> value_of(const Expr& expr, const VarMap<Expr>& values) {
    return expr ? integer_value(substitute(expr, values)) : std::nullopt;
}

/// Leaves out whatever depends on data.
void visit(const Access& access, std::size_t depth, VarMap<Expr>& values, Reached& reached) {
    if (depth == access.enclosures.size()) {
        std::vector<std::int64_t> element;
        for (const Expr& subscript : access.subscripts) {
            const auto place = value_of(subscript, values);
            if (!place) return;
            element.push_back(*place);
        }
        reached[element].insert(values.at(access.enclosures.front().index)->integer);
        return;
    }
    const Enclosure& around = access.enclosures[depth];
    if (!around.index) {
        if (value_of(around.condition, values).value_or(0) != 0) visit(access, depth + 1, values, reached);
        return;
    }
    const auto first = value_of(around.first, values), last = value_of(around.last, values);
    const std::int64_t step = value_of(around.step, values).value_or(0);
    if (!first || !last || step == 0) return;
    for (std::int64_t k = 0; k < (depth == 0 ? threads_tried : turns_tried); ++k) {
        const std::int64_t index = *first + k * step;
        if (step > 0 ? index > *last : index < *last) break;
        values[around.index] = integer(index, around.index->type);
        visit(access, depth + 1, values, reached);
    }
}

VarSet integers_in(const Access& access) {
    std::vector<Expr> all = access.subscripts;
    for (const Enclosure& around : access.enclosures)
        all.insert(all.end(), {around.first, around.last, around.step, around.condition});
    VarSet found;
    for (const Expr& expr : all)
        if (expr) found.merge(variables_of(expr));
    std::erase_if(found, [](const Var& var) {
        return is_array(var) || !is_integer(var->type) || var->scope == Scope::Constant;
    });
    return found;
}

bool meet(const Access& a, const Access& b, VarMap<Expr> values) {
    Reached by_a, by_b;
    visit(a, 0, values, by_a);
    visit(b, 0, values, by_b);
    return std::ranges::any_of(by_a, [&](const auto& entry) {
        const auto other = by_b.find(entry.first);
        return other != by_b.end() && (entry.second.size() > 1 || entry.second != other->second);
    });
}

} // namespace

bool meet_for_any_sizes(const Access& a, const Access& b, const VarSet& at_zero) {
    VarSet sizes = integers_in(a);
    sizes.merge(integers_in(b));
    // Equal sizes suit a stride and a length; rising and falling ones keep two offsets apart.
    for (const std::int64_t spacing : {0, 101, -101}) {
        VarMap<Expr> values;
        std::int64_t next = spacing < 0 ? 64 - spacing * std::ssize(sizes) : 64;
        for (const Var& var : sizes)
            values[var] = integer(at_zero.contains(var) ? 0 : next += spacing, var->type);
        if (!meet(a, b, std::move(values))) return false;
    }
    return true;
}

} // namespace ebbtide::transform::cuda
