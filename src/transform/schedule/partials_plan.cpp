// Finds the fewest values that have to be stored for each point.
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/rungs.h"
#include "transform/schedule/weights.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

/// In the units of cost_of: writing an array and reading it back, and one more pass over an adjoint.
constexpr std::int64_t cost_of_storing = 50;
constexpr std::int64_t cost_of_pass = 30;
constexpr std::size_t most_partials = 32;

/// Notes which scalars are a multiple of a few others after `stmt`. Returns what it may have changed.
VarSet step_past(const Stmt& stmt, Weigher& weigher) {
    const bool sets_scalar = stmt.kind == Kind::Assign && !stmt.accumulate && !is_array(stmt.target->var);
    const std::vector<Term> terms = sets_scalar ? weigher.terms_of(stmt.value) : std::vector<Term>{};
    VarSet changed = stmt.kind == Kind::Assign ? VarSet{stmt.target->var} : variables_of(stmt);
    if (terms.size() == 1 && cost_of(terms[0].factor) <= 2 &&
        std::ranges::none_of(variables_of(terms[0].factor), is_array))
        weigher.definitions[stmt.target->var] = terms;
    else
        for (const Var& var : changed) weigher.definitions.erase(var);
    std::erase_if(weigher.definitions, [&](const auto& entry) {
        return intersects(changed, variables_of(entry.second[0].factor));
    });
    return changed;
}

/// Stores one value for each element that a point adds to, or with `share`, one for each distinct factor.
PartialsPlan choose_partials(PartialsPlan plan, const Nest& nest, bool share) {
    std::map<const Stmt*, std::pair<std::size_t, const Increment*>> increments;
    for (std::size_t k = 0; k < plan.stencils.size(); ++k)
        for (const Increment& increment : plan.stencils[k].increments)
            increments[increment.stmt] = {k, &increment};
    std::map<std::pair<std::size_t, Shift>, std::size_t> by_element;
    std::map<Expr, std::size_t, ByStructure> by_factor;
    Weigher weigher(nest, nest.body);

    const auto place = [&](const Stmt& stmt) {
        const auto found = increments.find(&stmt);
        if (found == increments.end()) return;
        const auto& [stencil, increment] = found->second;
        const bool weighed = share && !increment->conditional;
        const std::vector<Term> terms = weighed ? weigher.terms_of(stmt.value) : std::vector<Term>{};
        const bool stored = weighed && std::ranges::all_of(terms, [&](const Term& t) {
                                return by_factor.contains(t.factor);
                            });
        // A point can add to its own element at once, unless another stencil has that array too.
        const auto of_array = [&](const Stencil& other) { return other.element->var == stmt.target->var; };
        if (increment->shift == Shift(nest.indices.size()) && !stored &&
            std::ranges::count_if(plan.stencils, of_array) == 1 && nest.disjoint)
            return;
        plan.replaced.insert(&stmt);
        for (const Term& term : terms) {
            const auto [entry, is_new] = by_factor.try_emplace(term.factor, plan.partials.size());
            if (is_new) plan.partials.push_back({{{&stmt, term.factor}}});
            plan.uses.push_back({stencil, entry->second, increment->shift, term.weight});
        }
        if (weighed) return;
        const auto [entry, is_new] =
            by_element.try_emplace({stencil, increment->shift}, plan.partials.size());
        if (is_new) {
            plan.partials.push_back({.conditional = increment->conditional});
            plan.uses.push_back({stencil, entry->second, increment->shift, number(1, stmt.value->type)});
        }
        plan.partials[entry->second].summands.emplace_back(&stmt, stmt.value);
    };
    for (const Stmt& stmt : nest.body) {
        place(stmt);
        for_each_stmt(stmt.body, place);
        for_each_stmt(stmt.otherwise, place);
        if (plan.partials.size() > most_partials) break;
        const VarSet changed = step_past(stmt, weigher);
        std::erase_if(by_factor, [&](const auto& entry) {
            const auto is_stale = [&](const Var& var) {
                return changed.contains(var) || (!nest.disjoint && var->alias_class != 0);
            };
            return stmt.kind == Kind::Call || std::ranges::any_of(variables_of(entry.first), is_stale);
        });
    }
    return plan;
}

} // namespace

std::optional<PartialsPlan> plan_partials(const Nest& nest, const VarSet& colliding, const Site& site,
                                          std::string& obstacle) {
    const auto is_jump = [](const Stmt& stmt) { return stmt.kind == Kind::Exit || stmt.kind == Kind::Cycle; };
    if (any_stmt(nest.body, is_jump)) return blocked(obstacle, "the loop has a jump");
    // The increments are put off, so nothing else in the nest may use their arrays.
    const Stmt loop = loop_of(nest, site);
    for (const Access& access : shared_accesses(site.program, loop)) {
        const auto overlaps = [&](const Var& var) {
            return nest.disjoint ? var == access.var : may_alias(var, access.var);
        };
        if ((access.mode != Mode::Accumulate || !access.stmt->accumulate) &&
            std::ranges::any_of(colliding, overlaps))
            return blocked(obstacle,
                           in_quotes(access.var->name) + " is also read, assigned or passed on in the loop");
    }
    PartialsPlan plan;
    for (const Var& array : colliding) {
        const auto stencils = is_array(array) ? stencils_of(nest, array) : std::nullopt;
        if (!stencils) return blocked(obstacle, is_no_stencil(array));
        for (const Stencil& stencil : *stencils) {
            const auto assumptions = owned_by_one_point({stencil}, nest, site);
            if (!assumptions) return blocked(obstacle, has_no_owner);
            plan.stencils.push_back(stencil);
            plan.assumptions.push_back(*assumptions);
        }
    }
    PartialsPlan shared = choose_partials(plan, nest, true);
    plan = choose_partials(std::move(plan), nest, false);
    if (shared.partials.size() <= plan.partials.size()) plan = std::move(shared);
    if (plan.partials.empty()) return blocked(obstacle, "no addition goes to a neighbour");
    if (plan.partials.size() > most_partials)
        return blocked(obstacle,
                       "each point would store more than " + std::to_string(most_partials) + " values");

    plan.cost = cost_of(nest.body) + std::ssize(plan.uses) + cost_of_pass * std::ssize(plan.stencils);
    for (const Stmt* stmt : plan.replaced) plan.cost -= cost_of(stmt->value);
    for (const PartialsPlan::Partial& partial : plan.partials) {
        plan.cost += cost_of_storing;
        for (const auto& summand : partial.summands) plan.cost += cost_of(summand.second);
    }
    return plan;
}

} // namespace ebbtide::transform
