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
                                           const Statements& taken) {
    if (!is_plain(body)) return std::nullopt;
    const auto overlaps = [&](const VarSet& a, const VarSet& b) {
        return std::ranges::any_of(a, [&](const Var& x) {
            return b.contains(x) || (!disjoint && x->alias_class != 0 &&
                                     std::ranges::any_of(b, [&](const Var& y) { return may_alias(x, y); }));
        });
    };
    const Statements kept = feeding(body, privates, taken);
    Remainder remainder;
    VarSet added_to, otherwise_used, read, written;
    bool read_after_write = false;
    const auto scan = [&](const Stmt& stmt) {
        const VarSet reads = own_reads(stmt);
        otherwise_used.insert(reads.begin(), reads.end());
        if (kept.contains(&stmt)) {
            read_after_write |= overlaps(reads, written);
            read.insert(reads.begin(), reads.end());
        }
        if (!stmt.target || privates.contains(stmt.target->var)) return;
        if (!stmt.accumulate) otherwise_used.insert(stmt.target->var);
        (taken.contains(&stmt) ? added_to : written).insert(stmt.target->var);
        if (!taken.contains(&stmt)) remainder.writes.insert(&stmt);
    };
    for_each_stmt(body, [&](const Stmt& stmt) {
        // A loop's writes come before the reads of its next iteration.
        if (is_loop(stmt))
            for_each_stmt(stmt.body, [&](const Stmt& inner) {
                if (inner.target && !privates.contains(inner.target->var)) written.insert(inner.target->var);
            });
        scan(stmt);
    });
    if (read_after_write || overlaps(added_to, otherwise_used)) return std::nullopt;
    remainder.must_follow = overlaps(read, written);
    return remainder;
}

} // namespace ebbtide::transform
