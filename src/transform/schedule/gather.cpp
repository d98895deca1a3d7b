#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/grid.h"
#include "transform/schedule/rungs.h"
#include "transform/schedule/threads.h"
#include "transform/schedule/weights.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

using Pieces = std::map<Shift, Statements>;

/// The writes to make for each shift. The remainder goes with the point's own, if it need not wait.
Pieces pieces_of(const GatherPlan& plan, std::size_t depth) {
    Pieces pieces;
    for (const Stencil& stencil : plan.stencils)
        for (const Increment& increment : stencil.increments) pieces[increment.shift].insert(increment.stmt);
    if (!plan.remainder.must_follow && !plan.remainder.writes.empty())
        pieces[Shift(depth)].insert(plan.remainder.writes.begin(), plan.remainder.writes.end());
    return pieces;
}

std::optional<Remainder> remainder_of(const Nest& nest, const std::vector<Stencil>& stencils,
                                      const Site& site) {
    Statements taken;
    for (const Stencil& stencil : stencils)
        for (const Increment& increment : stencil.increments) taken.insert(increment.stmt);
    return remainder_without(nest.body, nest.privates, nest.disjoint, taken,
                             facts_within(nest, nest.box, site.facts));
}

bool is_certain(const Stencil& stencil) {
    return std::ranges::any_of(stencil.increments, [](const Increment& each) { return !each.conditional; });
}

bool adds_to(const Stmt& stmt, const Expr& element) {
    const auto equal = [](const Expr& a, const Expr& b) { return Polynomial(a) == Polynomial(b); };
    return stmt.accumulate && element->var == stmt.target->var &&
           std::ranges::equal(element->operands, stmt.target->operands, equal);
}

/// Gives each scalar that is set once at the top of the block a variable of its own, so that the values of
/// all the pieces can meet in one sum.
void make_scalars_distinct(Block& piece, const VarSet& privates) {
    VarMap<Var> renamed;
    for (const Var& var : assigned_in(piece))
        if (privates.contains(var) && !is_array(var)) {
            renamed[var] = make_variable(*var);
            renamed[var]->generated = true;
            renamed[var]->scope = Scope::Local;
        }
    rename(piece, renamed);
}

/// The body of the interior: every piece without a guard, and then one update of each element.
class Interior {
public:
    Interior(const Nest& nest, const std::vector<Stencil>& stencils) : nest_(nest) {
        // Where every increment is conditional, the element may not even exist.
        for (const Stencil& stencil : stencils)
            if (is_certain(stencil)) sums_.push_back({stencil.element, stencil.increments.front().stmt});
    }

    void add(Block piece) {
        make_scalars_distinct(piece, nest_.privates);
        Block kept;
        VarSet assigned_later;
        for (auto stmt = piece.rbegin(); stmt != piece.rend(); ++stmt) {
            Sum* sum = sum_for(*stmt);
            if (sum && !intersects(variables_of(stmt->value), assigned_later) &&
                !reads_private_array(*stmt)) {
                sum->latest.push_back(stmt->value);
                continue;
            }
            Block one{std::move(*stmt)};
            for_each_stmt(one, [&](Stmt& inner) { redirect(inner); });
            assigned_later.merge(assigned_in(one));
            kept.push_back(std::move(one.front()));
        }
        body_.insert(body_.end(), kept.rbegin(), kept.rend());
        for (Sum& sum : sums_)
            for (; !sum.latest.empty(); sum.latest.pop_back())
                sum.total = sum.total ? ir::add(sum.total, sum.latest.back()) : sum.latest.back();
    }

    Block finish(const VarSet& overwritten) {
        for (const Sum& sum : sums_) {
            Expr total = sum.total;
            if (sum.running) {
                body_.insert(body_.begin(),
                             assign(load(sum.running), number(0, sum.running->type), nest_.position));
                total = total ? ir::add(total, load(sum.running)) : load(sum.running);
            }
            body_.push_back(assign(sum.element, total, sum.origin->position));
            body_.back().account = sum.origin->account;
            body_.back().accumulate = !overwritten.contains(sum.element->var);
        }
        collect_weights(body_, sums_.size(), nest_);
        // After a store the compiler has to load everything again, so all the sums come first.
        for (std::size_t k = 1; k < sums_.size(); ++k) {
            const auto updates = body_.end() - std::ssize(sums_);
            Stmt& update = updates[static_cast<long>(k)];
            const Expr total = load(temporary(update.target->var->name + "_total", update.target->type));
            Stmt early = assign(total, std::exchange(update.value, total), update.position);
            body_.insert(updates, std::move(early));
        }
        return std::move(body_);
    }

private:
    struct Sum {
        Expr element;
        const Stmt* origin; ///< One of the increments.
        Expr total = nullptr;
        std::vector<Expr> latest = {}; ///< The terms of the present piece, last first.
        Var running = nullptr;         ///< For the terms that have to be added where they stand.
    };

    Sum* sum_for(const Stmt& stmt) {
        for (Sum& sum : sums_)
            if (adds_to(stmt, sum.element)) return &sum;
        return nullptr;
    }

    bool reads_private_array(const Stmt& stmt) const {
        return any_node(stmt.value,
                        [&](const Expr& node) { return node->var && nest_.privates.contains(node->var); });
    }

    void redirect(Stmt& stmt) {
        Sum* sum = sum_for(stmt);
        if (!sum) return;
        if (!sum->running) sum->running = temporary(sum->element->var->name + "_sum", sum->element->type);
        stmt.target = load(sum->running);
    }

    const Nest& nest_;
    std::vector<Sum> sums_;
    Block body_;
};

/// The fresh arrays that the gather writes whole, which therefore need no zeros.
VarSet claim_fresh(const Nest& nest, const GatherPlan& plan, const FreshArrays& fresh) {
    VarSet claimed;
    for (const Stencil& stencil : plan.stencils) {
        const Var& array = stencil.element->var;
        const auto of_array = [&](const Stencil& other) { return other.element->var == array; };
        const auto allocation = fresh.find(array);
        const auto uses_otherwise = [&](const Stmt& stmt) {
            return variables_of(stmt.value).contains(array) ||
                   (stmt.target && stmt.target->var == array && !stmt.accumulate);
        };
        if (allocation == fresh.end() || any_stmt(nest.body, uses_otherwise) ||
            std::ranges::count_if(plan.stencils, of_array) > 1 || !is_certain(stencil) ||
            !fills(stencil, nest, allocation->second->bounds))
            continue;
        allocation->second->zeroed = false;
        claimed.insert(array);
    }
    return claimed;
}

Block guarded(const Expr& test, Block body, const Position& position) {
    return is_constant(test, 1) ? body : Block{if_then(test, std::move(body), {}, position)};
}

/// Each update in memory waits for the one before it, and makes the compiler load everything again. So where
/// an element of the rim gets many, all elements are summed in scalars first.
void sum_in_scalars(Block& rim, const std::vector<Stencil>& stencils, const Position& position) {
    constexpr std::size_t many = 12;
    if (std::ranges::none_of(stencils, [](const Stencil& each) { return each.increments.size() >= many; }))
        return;
    for (const Stencil& stencil : stencils) {
        const Expr& element = stencil.element;
        const Expr sum = load(temporary(element->var->name + "_sum", element->type));
        const Expr zero = number(0, sum->type);
        for_each_stmt(rim, [&](Stmt& stmt) {
            if (adds_to(stmt, element)) stmt.target = sum;
        });
        rim.insert(rim.begin(), assign(sum, zero, position));
        // If nothing was added, the element need not exist.
        rim.push_back(
            if_then(apply(Op::NotEqual, {sum, zero}), {accumulate(element, sum, position)}, {}, position));
    }
}

} // namespace

std::optional<GatherPlan> plan_gather(const Nest& nest, const VarSet& colliding, const Site& site,
                                      std::string& obstacle) {
    GatherPlan plan;
    const auto take = [&](const Var& array) {
        const auto stencils = is_array(array) ? stencils_of(nest, array) : std::nullopt;
        if (!stencils || stencils->empty()) {
            obstacle =
                stencils ? "the loop does not add to " + in_quotes(array->name) + " by statements of its own"
                         : is_no_stencil(array);
            return false;
        }
        std::vector<Stencil> all = plan.stencils;
        all.insert(all.end(), stencils->begin(), stencils->end());
        const auto remainder = remainder_of(nest, all, site);
        if (!remainder) {
            obstacle = "the additions to " + in_quotes(array->name) +
                       " cannot be taken apart from the calls or other writes of the loop";
            return false;
        }
        plan.stencils = std::move(all);
        plan.remainder = *remainder;
        return true;
    };
    if (colliding.empty() || !std::ranges::all_of(colliding, take)) return std::nullopt;
    // What the other arrays get is best added while its operands are at hand.
    for (const Var& var : assigned_in(nest.body))
        if (!colliding.contains(var) && !nest.privates.contains(var)) take(var);
    const auto assumptions = owned_by_one_point(plan.stencils, nest, site);
    if (!assumptions) return blocked(obstacle, has_no_owner);
    // The remainder may need some too.
    plan.assumptions = find_races(loop_of(nest, site), site).assumptions;
    for (const Polynomial& p : *assumptions)
        if (std::ranges::count(plan.assumptions, p) == 0) plan.assumptions.push_back(p);

    const std::size_t depth = nest.indices.size();
    const Pieces pieces = pieces_of(plan, depth);
    for (const auto& [shift, writes] : pieces) plan.cost += cost_of(slice(nest.body, nest.privates, writes));
    // The rim runs without SIMD, and holds a fair share of the points if it is wide and the grid has many
    // dimensions, hence short edges.
    std::int64_t width = 0;
    for (const Stencil& stencil : plan.stencils)
        for (std::size_t k = 0; k < depth; ++k)
            width = std::max(width, stencil.greatest[k] - stencil.least[k]);
    if (depth > 1) plan.cost += plan.cost * width / (depth > 2 ? 8 : 64);
    return plan;
}

Block gather(const Nest& nest, const GatherPlan& plan, const FreshArrays& fresh, const std::string& remark,
             const Site& site) {
    const std::size_t depth = nest.indices.size();
    const Pieces pieces = pieces_of(plan, depth);
    Shift least(depth), greatest(depth);
    for (const auto& [shift, writes] : pieces)
        for (std::size_t k = 0; k < depth; ++k) {
            least[k] = std::min(least[k], shift[k]);
            greatest[k] = std::max(greatest[k], shift[k]);
        }
    const Box whole = shifted(nest.box, least, greatest);
    const Box inner = shifted(nest.box, greatest, least);
    const VarSet overwritten = claim_fresh(nest, plan, fresh);

    Interior interior(nest, plan.stencils);
    Block rim_body;
    for (const Stencil& stencil : plan.stencils)
        if (overwritten.contains(stencil.element->var))
            append(rim_body,
                   guarded(is_within(nest, targets_of(stencil, nest), depth, &whole),
                           {assign(stencil.element, number(0, stencil.element->type), nest.position)},
                           nest.position));
    for (const auto& [shift, writes] : pieces) {
        Block piece = shifted_back(slice(nest.body, nest.privates, writes), nest, shift);
        interior.add(piece);
        append(rim_body, guarded(is_within(nest, shifted(nest.box, shift, shift), depth, &whole),
                                 std::move(piece), nest.position));
    }
    if (depth > 1 && !site.for_device) sum_in_scalars(rim_body, plan.stencils, nest.position);
    const std::string rung = remark + "gather: each point adds up the increments that it would have received";
    if (site.for_device && site.may_thread) {
        Block point = interior.finish(overwritten);
        if (const Expr is_inner = is_within(nest, inner, depth, &whole); !is_constant(is_inner, 1)) {
            rim_body.front().remark = rim_remark;
            point = {if_then(is_inner, std::move(point), std::move(rim_body), nest.position)};
        }
        return spread(loops_over(nest, whole, 0, depth, std::move(point), site).front(), plan.assumptions,
                      rung, site);
    }
    Block row = loops_over(nest, inner, depth - 1, depth, interior.finish(overwritten), site);
    Block rim = rim_of_row(nest, whole, inner, std::move(rim_body));
    if (!rim.empty()) rim.front().remark = rim_remark;
    Block result;
    if (depth == 1) {
        result = spread(std::move(row.front()), plan.assumptions, rung, site);
        append(result, std::move(rim));
    } else {
        // The rim of a row is done with the row, while its neighbours are in the cache.
        row = guarded(is_within(nest, inner, depth - 1, &whole), std::move(row), nest.position);
        append(row, std::move(rim));
        result = spread(loops_over(nest, whole, 0, depth - 1, std::move(row), site).front(), plan.assumptions,
                        rung, site);
    }
    return result;
}

} // namespace ebbtide::transform
