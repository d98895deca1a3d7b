#include "transform/prepare/find_sums.h"

#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::transform {
using namespace ir;
namespace {

/// What `value` adds to `sum`, or null if it is not `sum` plus something.
Expr added_to(const Expr& sum, const Expr& value) {
    if (same(value, sum)) return number(0, sum->type);
    if (value->op != Op::Add && value->op != Op::Sub) return nullptr;
    const Expr& left = value->operands[0];
    const Expr& right = value->operands[1];
    if (const Expr rest = added_to(sum, left)) return apply(value->op, {rest, right});
    return value->op == Op::Add && same(right, sum) ? left : nullptr;
}

} // namespace

void find_sums(Routine& routine) {
    for_each_stmt(routine.body, [](Stmt& loop) {
        if (loop.kind != Kind::For) return;
        VarSet read_otherwise;
        std::vector<std::pair<Stmt*, Expr>> candidates;
        for_each_stmt(loop.body, [&](Stmt& stmt) {
            const bool plain = stmt.kind == Kind::Assign && !is_array(stmt.target->var);
            const Expr terms = !plain            ? nullptr
                               : stmt.accumulate ? stmt.value
                                                 : added_to(stmt.target, stmt.value);
            if (terms && !stmt.accumulate) candidates.emplace_back(&stmt, terms);
            if (terms)
                collect_variables(terms, read_otherwise);
            else
                for_each_expr(stmt, [&](const Expr& expr) { collect_variables(expr, read_otherwise); });
        });
        for (const auto& [stmt, terms] : candidates) {
            if (read_otherwise.contains(stmt->target->var)) continue;
            stmt->value = terms;
            stmt->accumulate = true;
        }
    });
}

} // namespace ebbtide::transform
