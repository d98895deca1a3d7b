#include "emit/sums.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::emit {
namespace {

using namespace ir;
using Additions = std::map<Expr, std::vector<Stmt*>, ByStructure>;

bool is_serial_for(const Stmt& stmt) {
    return stmt.kind == Kind::For && !stmt.parallel.simd && !stmt.parallel.threads;
}

bool may_be_unrolled(const Stmt& stmt) {
    if (!is_serial_for(stmt)) return false;
    const auto first = integer_value(stmt.first);
    const auto last = integer_value(stmt.last);
    const auto step = integer_value(stmt.step);
    return first && last && step && (*step > 0 ? *first <= *last : *first >= *last);
}

bool may_be_vectorised(const Stmt& loop) {
    return is_serial_for(loop) && !any_stmt(loop.body, [](const Stmt& stmt) {
               return stmt.kind != Kind::Assign && stmt.kind != Kind::If && !may_be_unrolled(stmt);
           });
}

/// Those that every run of `block` makes, by target.
void find_additions(Block& block, Additions& found) {
    for (Stmt& stmt : block) {
        if (stmt.kind == Kind::For) find_additions(stmt.body, found);
        if (stmt.kind == Kind::Assign && stmt.accumulate && is_real(stmt.target->type))
            found[stmt.target].push_back(&stmt);
    }
}

struct Uses {
    VarSet changed;
    VarSet not_only_added_to;
};

Uses uses_in(const Stmt& loop) {
    Uses uses;
    uses.changed.insert(loop.index);
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        if (stmt.kind != Kind::If) uses.changed.insert(stmt.index ? stmt.index : stmt.target->var);
        for_each_expr(stmt, [&](const Expr& expr) {
            const bool is_sum = stmt.accumulate && &expr == &stmt.target;
            for (const Expr& used : is_sum ? expr->operands : std::vector{expr})
                collect_variables(used, uses.not_only_added_to);
        });
    });
    return uses;
}

bool is_sum(const Expr& target, const Uses& uses) {
    const auto may_be_in = [](const VarSet& set, const Var& var) {
        return var->alias_class == 0
                   ? set.contains(var)
                   : std::ranges::any_of(set, [&](const Var& other) { return may_alias(var, other); });
    };
    const auto moves = [&](const Expr& subscript) {
        return any_node(subscript,
                        [&](const Expr& node) { return node->var && may_be_in(uses.changed, node->var); });
    };
    return !may_be_in(uses.not_only_added_to, target->var) && std::ranges::none_of(target->operands, moves);
}

/// Fortran has no `+=`, so there each term of a value is an addition of its own.
bool is_one_addition(const std::vector<Stmt*>& additions, bool is_nested, Language language) {
    const Op op = additions.front()->value->op;
    return additions.size() == 1 && !is_nested &&
           (language == Language::C || (op != Op::Add && op != Op::Sub));
}

void sum_terms_first(Stmt& loop, Language language, VarSet& parts) {
    Additions by_target;
    find_additions(loop.body, by_target);
    const Uses uses = uses_in(loop);
    Block before;
    Block after;
    for (const auto& [target, additions] : by_target) {
        Stmt& first = *additions.front();
        const bool is_nested =
            std::ranges::none_of(loop.body, [&](const Stmt& stmt) { return &stmt == &first; });
        if (!is_sum(target, uses) || is_one_addition(additions, is_nested, language)) continue;
        const Expr part = load(temporary(target->var->name + "_terms", target->type));
        parts.insert(part->var);
        after.push_back(accumulate(target, part, additions.back()->position));
        for (Stmt* addition : additions) addition->target = part;
        if (is_nested)
            before.push_back(assign(part, number(0, part->type), first.position));
        else
            first.accumulate = false;
    }
    loop.body.insert(loop.body.begin(), before.begin(), before.end());
    append(loop.body, std::move(after));
}

/// Gives the variables that it made, which are private to the loops around them.
VarSet rewrite_loops(Block& block, Language language) {
    VarSet made;
    for (Stmt& stmt : block) {
        VarSet inside = rewrite_loops(stmt.body, language);
        inside.merge(rewrite_loops(stmt.otherwise, language));
        if (may_be_vectorised(stmt)) sum_terms_first(stmt, language, inside);
        if (stmt.parallel.simd || stmt.parallel.threads)
            stmt.parallel.privates.insert(inside.begin(), inside.end());
        made.merge(inside);
    }
    return made;
}

} // namespace

void add_once_per_iteration(Routine& routine) { rewrite_loops(routine.body, routine.language); }

} // namespace ebbtide::emit
