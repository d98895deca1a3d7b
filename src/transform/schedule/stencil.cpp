#include "transform/schedule/stencil.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <cmath>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

/// Elements that lie further apart are in stencils of their own, since the rim grows with the shifts.
constexpr std::int64_t longest_shift = 16;

/// For each dimension of an array: a stride for each loop, and an offset.
struct Layout {
    std::vector<std::vector<Polynomial>> strides;
    std::vector<Polynomial> offsets;
};

std::optional<Layout> layout_of(const Expr& element, const Nest& nest, const VarSet& varying) {
    Layout layout;
    for (const Expr& subscript : element->operands) {
        Polynomial rest(subscript);
        auto& strides = layout.strides.emplace_back();
        for (const Var& index : nest.indices) {
            Factored parts = factor_out(rest, load(index));
            if (mentions(parts.coefficient, varying)) return std::nullopt;
            strides.push_back(std::move(parts.coefficient));
            rest = std::move(parts.rest);
        }
        if (mentions(rest, varying)) return std::nullopt;
        layout.offsets.push_back(std::move(rest));
    }
    return layout;
}

/// The loops that move along a dimension, longest stride first.
std::vector<std::size_t> by_stride(const std::vector<Polynomial>& strides) {
    std::vector<std::size_t> loops;
    for (std::size_t k = 0; k < strides.size(); ++k)
        if (strides[k] != 0) loops.push_back(k);
    const auto size = [&](std::size_t k) {
        return std::pair(degree(strides[k]), std::abs(strides[k].terms.begin()->second));
    };
    std::ranges::stable_sort(loops, std::greater{}, size);
    return loops;
}

/// Takes as many whole strides out of the offsets as fit, and returns their numbers.
Shift take_shift(Layout& layout, std::size_t depth) {
    Shift shift(depth);
    for (std::size_t d = 0; d < layout.offsets.size(); ++d)
        for (const std::size_t k : by_stride(layout.strides[d])) {
            const auto& [monomial, coefficient] = *layout.strides[d][k].terms.begin();
            const auto term = layout.offsets[d].terms.find(monomial);
            if (term == layout.offsets[d].terms.end()) continue;
            const std::int64_t steps =
                std::llround(static_cast<double>(term->second) / static_cast<double>(coefficient));
            if (std::abs(shift[k] + steps) > longest_shift) continue;
            shift[k] += steps;
            for (std::size_t e = 0; e < layout.offsets.size(); ++e)
                layout.offsets[e] = layout.offsets[e] - steps * layout.strides[e][k];
        }
    return shift;
}

std::optional<Shift> shift_between(const Layout& from, Layout to, std::size_t depth) {
    if (from.strides != to.strides) return std::nullopt;
    for (std::size_t d = 0; d < to.offsets.size(); ++d) to.offsets[d] = to.offsets[d] - from.offsets[d];
    Shift shift = take_shift(to, depth);
    if (std::ranges::any_of(to.offsets, [](const Polynomial& p) { return p != 0; })) return std::nullopt;
    return shift;
}

/// The multiple of `stride` that accounts for the terms of `p` that its leading term divides.
Polynomial quotient(const Polynomial& p, const Polynomial& stride) {
    const auto& [factors, scale] = *stride.terms.begin();
    Polynomial multiples = p;
    for (const Expr& atom : factors) multiples = factor_out(multiples, atom).coefficient;
    Polynomial result;
    for (const auto& [monomial, coefficient] : multiples.terms) {
        const std::int64_t steps =
            std::llround(static_cast<double>(coefficient) / static_cast<double>(scale));
        if (steps != 0) result.terms[monomial] = steps;
    }
    return result;
}

/// Moves the origin among the shifts, and names the element there.
void centre(Stencil& stencil, const Nest& nest) {
    stencil.least = stencil.greatest = stencil.increments.front().shift;
    for (std::size_t k = 0; k < nest.indices.size(); ++k) {
        for (const Increment& increment : stencil.increments) {
            stencil.least[k] = std::min(stencil.least[k], increment.shift[k]);
            stencil.greatest[k] = std::max(stencil.greatest[k], increment.shift[k]);
        }
        const std::int64_t origin = std::clamp<std::int64_t>(0, stencil.least[k], stencil.greatest[k]);
        for (Increment& increment : stencil.increments) increment.shift[k] -= origin;
        stencil.least[k] -= origin;
        stencil.greatest[k] -= origin;
    }
    const Increment& first = stencil.increments.front();
    stencil.element = shifted_back({*first.stmt}, nest, first.shift).front().target;
}

VarSet varying_in(const Nest& nest) {
    VarSet varying = assigned_in(nest.body);
    varying.insert(nest.privates.begin(), nest.privates.end());
    varying.insert(nest.indices.begin(), nest.indices.end());
    for_each_stmt(nest.body, [&](const Stmt& stmt) {
        for (const Expr& argument : stmt.arguments)
            if (argument->op == Op::Address && is_array(argument->var)) varying.insert(argument->var);
    });
    return varying;
}

} // namespace

std::optional<std::vector<Stencil>> stencils_of(const Nest& nest, const Var& array) {
    constexpr std::size_t most_stencils = 32;
    const VarSet varying = varying_in(nest);
    const std::size_t depth = nest.indices.size();
    std::vector<Stencil> stencils;
    std::vector<Layout> origins;
    const auto place = [&](const Stmt& stmt) {
        auto layout = layout_of(stmt.target, nest, varying);
        if (!layout) return false;
        const bool conditional =
            std::less{}(&stmt, &nest.body.front()) || std::less{}(&nest.body.back(), &stmt);
        for (std::size_t k = 0; k < stencils.size(); ++k)
            if (auto shift = shift_between(origins[k], *layout, depth)) {
                stencils[k].increments.push_back({&stmt, std::move(*shift), conditional});
                return true;
            }
        stencils.push_back({.increments = {{&stmt, take_shift(*layout, depth), conditional}}});
        origins.push_back(std::move(*layout));
        return stencils.size() <= most_stencils;
    };
    if (any_stmt(nest.body, [&](const Stmt& stmt) {
            return stmt.accumulate && stmt.target->var == array && !place(stmt);
        }))
        return std::nullopt;
    for (Stencil& stencil : stencils) centre(stencil, nest);
    return stencils;
}

Box targets_of(const Stencil& stencil, const Nest& nest) {
    return shifted(nest.box, stencil.least, stencil.greatest);
}

std::optional<std::vector<Polynomial>> owned_by_one_point(const std::vector<Stencil>& stencils,
                                                          const Nest& nest, const Site& site) {
    std::vector<Access> accesses;
    for (const Stencil& stencil : stencils) {
        Access& access =
            accesses.emplace_back(Access{stencil.element->var, Mode::Accumulate, stencil.element->operands});
        const Box box = targets_of(stencil, nest);
        for (std::size_t k = 0; k < nest.indices.size(); ++k) {
            const Type type = nest.indices[k]->type;
            access.enclosures.push_back({static_cast<int>(accesses.size()), nest.indices[k],
                                         to_expr(box.lower[k], type), to_expr(box.upper[k], type),
                                         integer(1)});
        }
    }
    // Nothing is written unless the nest itself has a point.
    Facts facts = site.facts;
    for (std::size_t k = 0; k < nest.indices.size(); ++k)
        facts.assume_nonnegative(nest.box.upper[k] - nest.box.lower[k]);
    Conflicts conflicts = find_conflicts(nest.disjoint, accesses, Clash::Race, facts);
    if (!conflicts.variables.empty()) return std::nullopt;
    return std::move(conflicts.assumptions);
}

std::optional<std::vector<Polynomial>> point_of(const Expr& element, const Nest& nest, const Expr& wanted) {
    const auto layout = layout_of(element, nest, varying_in(nest));
    if (!layout) return std::nullopt;
    std::vector<Polynomial> point(nest.indices.size());
    std::set<std::size_t> found;
    for (std::size_t d = 0; d < layout->offsets.size(); ++d) {
        Polynomial rest = Polynomial(wanted->operands[d]) - layout->offsets[d];
        for (const std::size_t k : by_stride(layout->strides[d])) {
            if (!found.insert(k).second) return std::nullopt;
            point[k] = quotient(rest, layout->strides[d][k]);
            rest = rest - point[k] * layout->strides[d][k];
        }
        if (rest != 0) return std::nullopt;
    }
    return found.size() == point.size() ? std::optional(std::move(point)) : std::nullopt;
}

void note_allocation(FreshArrays& fresh, Stmt& stmt) {
    if (stmt.kind == Kind::Allocate && stmt.zeroed && stmt.target->var->scope == Scope::Local)
        fresh[stmt.target->var] = &stmt;
}

void forget_used(FreshArrays& fresh, const Stmt& stmt) {
    if (fresh.empty()) return;
    const VarSet named = variables_of(stmt);
    const Block alone{stmt};
    VarSet changed = assigned_in(alone);
    const bool calls = any_stmt(
        alone, [](const Stmt& inner) { return inner.kind == Kind::Call || inner.kind == Kind::Opaque; });
    if (calls) changed = named;
    const bool jumps = leaves(stmt);
    std::erase_if(fresh, [&](const auto& entry) {
        const auto may_change = [&](const Var& var) {
            return var != entry.first &&
                   (changed.contains(var) || (calls && var->scope == Scope::Global) || var->alias_class != 0);
        };
        return jumps || named.contains(entry.first) ||
               std::ranges::any_of(variables_of(*entry.second), may_change);
    });
}

bool fills(const Stencil& stencil, const Nest& nest, const std::vector<Dimension>& bounds) {
    const auto layout = layout_of(stencil.element, nest, varying_in(nest));
    const Box box = targets_of(stencil, nest);
    std::set<std::size_t> used;
    for (std::size_t d = 0; d < bounds.size(); ++d) {
        Polynomial first = layout->offsets[d];
        Polynomial length = 1;
        std::vector<std::size_t> loops = by_stride(layout->strides[d]);
        std::ranges::reverse(loops);
        for (const std::size_t k : loops) {
            if (layout->strides[d][k] != length || !used.insert(k).second) return false;
            first = first + length * box.lower[k];
            length = length * (box.upper[k] - box.lower[k] + 1);
        }
        if (first != Polynomial(bounds[d].lower) || first + length - 1 != Polynomial(bounds[d].upper))
            return false;
    }
    return used.size() == nest.indices.size();
}

} // namespace ebbtide::transform
