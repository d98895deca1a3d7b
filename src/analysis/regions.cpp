#include "analysis/regions.h"

#include "analysis/accesses.h"
#include "analysis/piecewise.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace ebbtide::analysis {
using namespace ir;
namespace {

/// The box of one access, or of several that are made under the same conditions.
struct Reach {
    std::vector<std::vector<Polynomial>> lower, upper; ///< For each dimension, candidates for its ends.
    std::vector<Polynomial> nonnegative;               ///< The conditions...
    std::vector<Expr> conditions;                      ///< ...and those that are not inequalities.
    bool exact = true;                                 ///< Under the conditions, the ends are reached.
};

/// Takes the loops of one access away from the inside out, as Fourier and Motzkin do.
class Projection {
public:
    Projection(const Access& access, Type type) : access_(access), type_(type) {}

    std::optional<Reach> run() {
        for (const Enclosure& enclosure : access_.enclosures) {
            enter(facts_, enclosure);
            if (enclosure.index) indices_.insert(enclosure.index);
        }
        for (const Expr& subscript : access_.subscripts) {
            if (!subscript || (!access_.enclosures.empty() && !is_safe_early(subscript))) return std::nullopt;
            reach_.lower.push_back({Polynomial(subscript)});
            reach_.upper.push_back({Polynomial(subscript)});
        }
        for (std::size_t k = access_.enclosures.size(); k-- > 0;) {
            const Enclosure& enclosure = access_.enclosures[k];
            const auto usable = [&](const Expr& expr) { return expr && (k == 0 || is_safe_early(expr)); };
            if (!enclosure.index)
                add_guard(usable(enclosure.condition) ? enclosure.condition : nullptr);
            else if (!remove_loop(enclosure, usable(enclosure.first) && usable(enclosure.last)))
                return std::nullopt;
        }
        return reach_;
    }

private:
    void add_guard(const Expr& condition) {
        if (const auto inequalities = condition ? as_inequalities(condition) : std::nullopt)
            reach_.nonnegative.insert(reach_.nonnegative.end(), inequalities->begin(), inequalities->end());
        else if (condition && !intersects(variables_of(condition), indices_))
            reach_.conditions.push_back(condition);
        else
            reach_.exact = false;
    }

    bool remove_loop(const Enclosure& loop, bool has_bounds) {
        const std::int64_t step = has_bounds ? integer_value(loop.step).value_or(0) : 0;
        std::vector<Polynomial> lows, highs;
        if (step != 0) {
            lows = {Polynomial(step > 0 ? loop.first : loop.last)};
            highs = {Polynomial(step > 0 ? loop.last : loop.first)};
        }
        reach_.exact &= step != 0;
        for (const Polynomial& p : std::exchange(reach_.nonnegative, {})) {
            const auto parts = std::abs(step) == 1 ? linear_in(p, loop.index) : std::nullopt;
            if (!mentions(p, loop.index))
                reach_.nonnegative.push_back(p);
            else if (parts && parts->coefficient == 1)
                lows.push_back(-parts->rest);
            else if (parts && parts->coefficient == -1)
                highs.push_back(parts->rest);
            else
                reach_.exact = false;
        }
        for (const Polynomial& low : lows)
            for (const Polynomial& high : highs) reach_.nonnegative.push_back(high - low);
        if (std::abs(step) > 1) {
            const Polynomial first(loop.first);
            const Expr distance = to_expr(Polynomial(loop.last) - first, type_);
            const Polynomial final = first + step * Polynomial(divide(distance, integer(step, type_)));
            if (mentions(Polynomial(distance), indices_))
                reach_.exact = false;
            else
                (step > 0 ? highs : lows) = {final};
        }

        const auto low = tightest(Op::Max, lows);
        const auto high = tightest(Op::Min, highs);
        for (std::size_t d = 0; d < reach_.lower.size(); ++d)
            if (!move_to_end(reach_.lower[d][0], loop.index, Op::Min, low, high) ||
                !move_to_end(reach_.upper[d][0], loop.index, Op::Max, low, high))
                return false;
        return true;
    }

    std::optional<Polynomial> tightest(Op op, const std::vector<Polynomial>& bounds) {
        if (bounds.empty()) return std::nullopt;
        Polynomial bound = extreme(op, bounds, facts_, type_);
        if (std::ranges::count(bounds, bound) > 0 || !mentions(bound, indices_)) return bound;
        reach_.exact = false;
        return bounds.front();
    }

    bool move_to_end(Polynomial& p, const Var& index, Op end, const std::optional<Polynomial>& low,
                     const std::optional<Polynomial>& high) const {
        if (!mentions(p, index)) return true;
        const auto parts = linear_in(p, index);
        if (!parts || !low || !high) return false;
        const Polynomial& stride = parts->coefficient;
        if (facts_.proves_nonnegative(stride))
            p = parts->rest + stride * (end == Op::Min ? *low : *high);
        else if (facts_.proves_nonnegative(-stride))
            p = parts->rest + stride * (end == Op::Min ? *high : *low);
        else
            p = parts->rest + extreme(end, {stride * *low, stride * *high}, {}, type_);
        return true;
    }

    const Access& access_;
    Type type_;
    Facts facts_;
    VarSet indices_;
    Reach reach_;
};

Facts facts_of(const Reach& reach) {
    Facts facts;
    for (const Polynomial& p : reach.nonnegative) facts.assume_nonnegative(p);
    return facts;
}

/// Whether the conditions of `a` imply those of `b`.
bool implies(const Reach& a, const Reach& b) {
    const Facts facts = facts_of(a);
    return std::ranges::all_of(b.nonnegative,
                               [&](const Polynomial& p) { return facts.proves_nonnegative(p); }) &&
           std::ranges::all_of(b.conditions, [&](const Expr& wanted) {
               return std::ranges::any_of(a.conditions,
                                          [&](const Expr& known) { return same(known, wanted); });
           });
}

bool covers(const Reach& outer, const Reach& inner) {
    if (!implies(inner, outer)) return false;
    const Facts facts = facts_of(inner);
    const auto beyond = [&](const auto& ends, const auto& others, int sign) {
        return std::ranges::all_of(others, [&](const Polynomial& other) {
            return std::ranges::any_of(
                ends, [&](const Polynomial& end) { return facts.proves_nonnegative(sign * (end - other)); });
        });
    };
    for (std::size_t d = 0; d < outer.lower.size(); ++d)
        if (!beyond(outer.lower[d], inner.lower[d], -1) || !beyond(outer.upper[d], inner.upper[d], 1))
            return false;
    return true;
}

void merge(std::vector<Reach>& groups, Reach reach, Type type) {
    for (Reach& group : groups) {
        if (group.exact != reach.exact || !implies(reach, group) || !implies(group, reach)) continue;
        const Facts facts = facts_of(group);
        for (std::size_t d = 0; d < reach.lower.size(); ++d)
            for (const Op op : {Op::Min, Op::Max}) {
                auto& ends = (op == Op::Min ? group.lower : group.upper)[d];
                const Polynomial& end = (op == Op::Min ? reach.lower : reach.upper)[d][0];
                const auto rival = std::ranges::find_if(ends, [&](const Polynomial& other) {
                    return facts.proves_nonnegative(other - end) || facts.proves_nonnegative(end - other);
                });
                if (rival == ends.end())
                    ends.push_back(end);
                else
                    *rival = extreme(op, {*rival, end}, facts, type);
            }
        return;
    }
    groups.push_back(std::move(reach));
}

Expr condition_of(const Reach& reach, Type type) {
    std::vector<Polynomial> needed = reach.nonnegative;
    for (std::size_t k = needed.size(); k-- > 0;) {
        Facts others;
        for (std::size_t m = 0; m < needed.size(); ++m)
            if (m != k) others.assume_nonnegative(needed[m]);
        if (others.proves_nonnegative(needed[k])) needed.erase(needed.begin() + static_cast<long>(k));
    }
    Expr condition = boolean(true);
    for (const Expr& other : reach.conditions) condition = both(other, condition);
    for (const Polynomial& p : needed) condition = both(is_nonnegative(p, type), condition);
    return condition;
}

Region hull(const std::vector<Reach>& groups, std::size_t rank, Type type) {
    Region region{std::vector<Dimension>(rank, {integer(1, type), integer(0, type)}), boolean(false)};
    const Expr huge = integer(type == Type::I64 ? 1LL << 62 : std::numeric_limits<std::int32_t>::max(), type);
    for (const Reach& group : groups) {
        const Expr condition = condition_of(group, type);
        const Facts facts = facts_of(group);
        const auto widen = [&](Expr& end, Op op, const std::vector<Polynomial>& candidates) {
            Expr value = to_expr(extreme(op, candidates, facts, type), type);
            if (groups.size() > 1) value = select(condition, value, op == Op::Min ? huge : neg(huge));
            end = &group == &groups.front() ? value : apply(op, {end, value});
        };
        for (std::size_t d = 0; d < rank; ++d) {
            widen(region.box[d].lower, Op::Min, group.lower[d]);
            widen(region.box[d].upper, Op::Max, group.upper[d]);
        }
        region.nonempty = apply(Op::Or, {region.nonempty, condition});
    }
    return region;
}

} // namespace

std::optional<Region> accessed_region(const Program& program, Language language, const Block& code,
                                      const Var& array, Accesses accesses, Fit fit) {
    constexpr std::size_t most_groups = 12;
    // Rows may differ in length, so a box around them may hold elements that do not exist.
    if (!array->links.empty()) return std::nullopt;
    std::vector<Access> found;
    for (const Access& access : accesses_of(program, code, array))
        std::ranges::move(affine_pieces(access), std::back_inserter(found));
    if (accesses == Accesses::Writes)
        std::erase_if(found, [](const Access& access) { return access.mode == Mode::Read; });
    Type type = Type::I32;
    for (const Access& access : found)
        for (const Expr& subscript : access.subscripts)
            if (subscript) type = std::max(type, index_type(subscript));

    std::vector<Reach> groups;
    for (const Access& access : found) {
        auto reach = Projection(access, type).run();
        if (!reach || groups.size() > most_groups) return std::nullopt;
        reach->exact |= fit == Fit::Cover;
        if (!facts_of(*reach).proves_nonnegative(-1)) merge(groups, std::move(*reach), type);
    }
    for (std::size_t k = groups.size(); k-- > 0;) {
        const auto swallows = [&](const Reach& other) {
            return &other != &groups[k] && (other.exact || !groups[k].exact) && covers(other, groups[k]);
        };
        if (std::ranges::any_of(groups, swallows)) groups.erase(groups.begin() + static_cast<long>(k));
    }

    Region region = hull(groups, array->shape.size(), type);
    if (std::ranges::all_of(groups, [](const Reach& group) { return group.exact; })) return region;
    // The array of a handle may be missing where nothing reaches it, and then it has no bounds to ask for.
    if (!has_known_extent(array, language) || is_handle(array)) return std::nullopt;
    for (std::size_t d = 0; d < region.box.size(); ++d) {
        auto& [lower, upper] = region.box[d];
        const int dimension = static_cast<int>(d);
        const auto from =
            extreme(Op::Max, {Polynomial(lower), Polynomial(lower_bound(array, dimension))}, {}, type);
        const auto to =
            extreme(Op::Min, {Polynomial(upper), Polynomial(upper_bound(array, dimension))}, {}, type);
        lower = to_expr(from, type);
        upper = to_expr(to, type);
        region.nonempty = both(region.nonempty, apply(Op::LessEqual, {lower, upper}));
    }
    return region;
}

} // namespace ebbtide::analysis
