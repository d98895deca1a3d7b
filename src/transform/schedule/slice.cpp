#include "transform/schedule/slice.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// Without the target of an assignment, which is read only in that it may be added to.
VarSet own_reads(const Stmt& stmt) {
    VarSet reads;
    for_each_expr(stmt, [&](const Expr& expr) {
        if (&expr != &stmt.target) return collect_variables(expr, reads);
        for (const Expr& subscript : expr->operands) collect_variables(subscript, reads);
    });
    return reads;
}

struct Slicer {
    const VarSet& privates;
    const Statements& roots;
    Statements kept = {};

    bool visit(const Block& block, VarSet& needed) {
        bool any = false;
        for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
            if (!is_needed(*stmt, needed)) continue;
            any = true;
            kept.insert(&*stmt);
            needed.merge(own_reads(*stmt));
        }
        return any;
    }

    bool is_needed(const Stmt& stmt, VarSet& needed) {
        if (stmt.kind == Kind::Assign) {
            const Var& var = stmt.target->var;
            if (!privates.contains(var) || !needed.contains(var)) return roots.contains(&stmt);
            if (!stmt.accumulate && !is_array(var)) needed.erase(var);
            return true;
        }
        if (stmt.kind == Kind::If) {
            VarSet otherwise = needed;
            bool any = visit(stmt.body, needed);
            any |= visit(stmt.otherwise, otherwise);
            needed.merge(otherwise);
            return any;
        }
        bool any = stmt.index && needed.erase(stmt.index) > 0;
        for (std::size_t before = needed.size() + 1; before != needed.size();) {
            before = needed.size();
            VarSet inside = needed;
            any |= visit(stmt.body, inside);
            if (stmt.index) inside.erase(stmt.index);
            if (any) inside.merge(own_reads(stmt));
            needed.merge(inside);
        }
        return any;
    }
};

Statements feeding(const Block& body, const VarSet& privates, const Statements& roots) {
    Slicer slicer{privates, roots};
    VarSet needed;
    slicer.visit(body, needed);
    return std::move(slicer.kept);
}

Block extract(const Block& block, const Statements& kept) {
    Block result;
    for (const Stmt& stmt : block) {
        if (!kept.contains(&stmt)) continue;
        Stmt& copy = result.emplace_back(stmt);
        copy.label = 0;
        copy.body = extract(stmt.body, kept);
        copy.otherwise = extract(stmt.otherwise, kept);
        if (copy.kind != Kind::If || !copy.body.empty()) continue;
        copy.value = negation(copy.value);
        std::swap(copy.body, copy.otherwise);
    }
    return result;
}

using Elements = VarMap<std::set<Expr, ByStructure>>;

/// Of elements within one iteration. That is enough, since the loop is independent.
struct Comparison {
    const VarSet& privates;
    const analysis::Facts& facts;
    bool disjoint;

    bool differ(const Expr& a, const Expr& b) const {
        for (std::size_t d = 0; d < a->operands.size(); ++d) {
            const analysis::Polynomial x(a->operands[d]), y(b->operands[d]);
            if (!mentions(x, privates) && !mentions(y, privates) &&
                (facts.proves_nonnegative(x - y - 1) || facts.proves_nonnegative(y - x - 1)))
                return true;
        }
        return false;
    }

    bool may_be_among(const Expr& element, const Elements& others) const {
        constexpr std::size_t most_compared = 64;
        const Var& var = element->var;
        const auto is_alias = [&](const auto& entry) {
            return entry.first != var && may_alias(entry.first, var);
        };
        if (!disjoint && var->alias_class != 0 && std::ranges::any_of(others, is_alias)) return true;
        const auto own = others.find(var);
        return own != others.end() &&
               (own->second.size() > most_compared ||
                !std::ranges::all_of(own->second, [&](const Expr& other) { return differ(element, other); }));
    }

    bool may_overlap(const Elements& a, const Elements& b) const {
        return std::ranges::any_of(a, [&](const auto& entry) {
            return std::ranges::any_of(entry.second,
                                       [&](const Expr& element) { return may_be_among(element, b); });
        });
    }
};

} // namespace

bool is_plain(const Block& block) {
    return !any_stmt(block, [](const Stmt& stmt) {
        return stmt.kind != Kind::Assign && stmt.kind != Kind::If && !is_loop(stmt);
    });
}

Block slice(const Block& body, const VarSet& privates, const Statements& roots) {
    return extract(body, feeding(body, privates, roots));
}

std::optional<Remainder> remainder_without(const Block& body, const VarSet& privates, bool disjoint,
                                           const Statements& taken, const analysis::Facts& facts) {
    if (!is_plain(body)) return std::nullopt;
    const Statements kept = feeding(body, privates, taken);
    Remainder remainder;
    Elements added_to, otherwise_used, read, written;
    const Comparison compare{privates, facts, disjoint};
    bool read_after_write = false;
    for_each_stmt(body, [&](const Stmt& stmt) {
        // A loop's writes come before the reads of its next iteration.
        if (is_loop(stmt))
            for_each_stmt(stmt.body, [&](const Stmt& inner) {
                if (inner.target && !taken.contains(&inner) && !privates.contains(inner.target->var))
                    written[inner.target->var].insert(inner.target);
            });
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) {
                if (node->op != Op::Load || privates.contains(node->var) ||
                    (&expr == &stmt.target && node == expr))
                    return;
                otherwise_used[node->var].insert(node);
                if (!kept.contains(&stmt)) return;
                read[node->var].insert(node);
                read_after_write = read_after_write || compare.may_be_among(node, written);
            });
        });
        if (!stmt.target || privates.contains(stmt.target->var)) return;
        if (!stmt.accumulate) otherwise_used[stmt.target->var].insert(stmt.target);
        (taken.contains(&stmt) ? added_to : written)[stmt.target->var].insert(stmt.target);
        if (!taken.contains(&stmt)) remainder.writes.insert(&stmt);
    });
    if (read_after_write || compare.may_overlap(added_to, otherwise_used)) return std::nullopt;
    remainder.must_follow = compare.may_overlap(written, read);
    return remainder;
}

} // namespace ebbtide::transform
