#include "transform/schedule/nest.h"

#include "ir/blocks.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

Polynomial value_of(const Var& index) { return Polynomial(load(index)); }

void substitute_tidily(Block& block, const VarMap<Expr>& values) {
    for_each_stmt(block, [&](Stmt& stmt) {
        replace_exprs(stmt, [&](const Expr& expr) { return tidy_subscripts(substitute(expr, values)); });
    });
}

/// Adds `loop` as the innermost; `nest.body` already holds what runs inside it.
void add_level(Nest& nest, const Stmt& loop) {
    const std::int64_t step = loop.step->integer;
    const Polynomial first(loop.first);
    const Polynomial last(loop.last);
    nest.privates.insert(loop.parallel.privates.begin(), loop.parallel.privates.end());
    if (std::abs(step) == 1 && bytes_of(loop.index->type) >= 4) {
        nest.indices.push_back(loop.index);
        nest.box.lower.push_back(step > 0 ? first : last);
        nest.box.upper.push_back(step > 0 ? last : first);
        return;
    }
    const Type type = index_type(loop.first);
    const Var counter = temporary(loop.index->name + "_count", type);
    const Polynomial distance = (step > 0 ? last - first : first - last) + std::abs(step);
    nest.indices.push_back(counter);
    nest.box.lower.emplace_back(0);
    nest.box.upper.push_back(Polynomial(divide(to_expr(distance, type), integer(std::abs(step), type))) - 1);
    substitute_tidily(nest.body, {{loop.index, to_expr(first + step * value_of(counter), type)}});
}

bool is_counted(const Stmt& stmt) {
    const auto jumps_to_it = [&](const Stmt& inner) { return inner.label == stmt.label; };
    return stmt.kind == Kind::For && stmt.parallel.independent && integer_value(stmt.step) &&
           (stmt.label == 0 || !any_stmt(stmt.body, jumps_to_it));
}

/// Whether the body is one more loop over a box, after scalars that each of its iterations could set.
bool can_descend(const Nest& nest) {
    if (nest.body.empty() || !is_counted(nest.body.back())) return false;
    const Stmt& inner = nest.body.back();
    VarSet varying = assigned_in(nest.body);
    varying.insert(nest.indices.begin(), nest.indices.end());
    varying.insert(nest.privates.begin(), nest.privates.end());
    for (const Expr& bound : {inner.first, inner.last})
        if (intersects(variables_of(bound), varying) || !is_safe_early(bound)) return false;
    if (nest.body.size() == 1) return true;

    const VarSet written = assigned_in(inner.body);
    const auto can_sink = [&](const Stmt& stmt) {
        const auto is_overwritten = [&](const Var& var) {
            return written.contains(var) || (!nest.disjoint && var->alias_class != 0);
        };
        const auto is_shared_work = [&](const Stmt& part) {
            return part.kind != Kind::If && (part.kind != Kind::Assign || is_array(part.target->var) ||
                                             !nest.privates.contains(part.target->var));
        };
        return !any_stmt({stmt}, is_shared_work) && std::ranges::none_of(variables_of(stmt), is_overwritten);
    };
    return std::all_of(nest.body.begin(), nest.body.end() - 1, can_sink) &&
           !any_stmt(inner.body, [](const Stmt& stmt) { return stmt.kind == Kind::Call; });
}

} // namespace

std::optional<Nest> nest_at(const Stmt& loop, std::size_t most_loops) {
    if (!is_counted(loop)) return std::nullopt;
    Nest nest{.body = loop.body, .disjoint = loop.parallel.disjoint, .position = loop.position};
    add_level(nest, loop);
    while (nest.indices.size() < most_loops && can_descend(nest)) {
        Stmt inner = std::move(nest.body.back());
        nest.body.pop_back();
        append(nest.body, std::move(inner.body));
        add_level(nest, inner);
    }
    for (const Var& index : nest.indices) nest.privates.erase(index);
    return nest;
}

void complete_privates(Stmt& loop, const Site& site) {
    VarSet& privates = loop.parallel.privates;
    const VarSet named = privates.empty() ? VarSet{} : variables_of(loop.body);
    std::erase_if(privates, [&](const Var& var) { return !named.contains(var); });
    for_each_stmt(loop.body, [&](const Stmt& stmt) {
        if (stmt.index) privates.insert(stmt.index);
        if (stmt.kind == Kind::Assign && !stmt.accumulate && !is_array(stmt.target->var) &&
            !site.original.contains(stmt.target->var))
            privates.insert(stmt.target->var);
    });
    privates.erase(loop.index);
}

Stmt independent_loop(const Nest& nest, const Var& index, const Polynomial& lower, const Polynomial& upper,
                      Block body, const Site& site) {
    Stmt loop = for_loop(index, to_expr(lower, index->type), to_expr(upper, index->type), nullptr,
                         std::move(body), nest.position);
    loop.parallel = {.independent = true, .disjoint = nest.disjoint, .privates = nest.privates};
    complete_privates(loop, site);
    return loop;
}

Block loops_over(const Nest& nest, const Box& box, std::size_t from, std::size_t to, Block body,
                 const Site& site) {
    for (std::size_t k = to; k-- > from;)
        body = as_block(
            independent_loop(nest, nest.indices[k], box.lower[k], box.upper[k], std::move(body), site));
    return body;
}

Stmt loop_of(const Nest& nest, const Site& site, const std::string& remark) {
    Stmt loop = std::move(loops_over(nest, nest.box, 0, nest.indices.size(), nest.body, site).front());
    loop.remark = remark;
    return loop;
}

Expr is_within(const Nest& nest, const Box& box, std::size_t count, const Box* around) {
    Expr test = boolean(true);
    for (std::size_t k = 0; k < count; ++k) {
        const Var& index = nest.indices[k];
        if (!around || constant_value(around->lower[k] - box.lower[k]).value_or(-1) < 0)
            test = both(test, is_nonnegative(value_of(index) - box.lower[k], index->type, index));
        if (!around || constant_value(box.upper[k] - around->upper[k]).value_or(-1) < 0)
            test = both(test, is_nonnegative(box.upper[k] - value_of(index), index->type, index));
    }
    return test;
}

Block rim_of_row(const Nest& nest, const Box& outer, const Box& inner, Block body) {
    const std::size_t last = nest.indices.size() - 1;
    const Var& index = nest.indices[last];
    const Type type = index->type;
    const Expr in_inner_row = is_within(nest, inner, last, &outer);
    if (outer.lower[last] == inner.lower[last] && outer.upper[last] == inner.upper[last]) {
        if (is_constant(in_inner_row, 1)) return {};
        Stmt row = for_loop(index, to_expr(outer.lower[last], type), to_expr(outer.upper[last], type),
                            nullptr, std::move(body), nest.position);
        return {if_then(negation(in_inner_row), {std::move(row)}, {}, nest.position)};
    }
    // One loop steps over the gap, so that the body is written once.
    const Var gap = temporary("interior_length", type);
    const Var counter = temporary(index->name + "_rim", type);

    const Expr length =
        to_expr(extreme(Op::Max, {inner.upper[last] - inner.lower[last] + 1, 0}, {}, type), type);
    const Expr before_gap = apply(Op::Less, {load(counter), to_expr(inner.lower[last], type)});

    body.insert(
        body.begin(),
        assign(load(index), select(before_gap, load(counter), add(load(counter), load(gap))), nest.position));
    return {assign(load(gap), select(in_inner_row, length, integer(0, type)), nest.position),
            for_loop(counter, to_expr(outer.lower[last], type),
                     sub(to_expr(outer.upper[last], type), load(gap)), nullptr, std::move(body),
                     nest.position)};
}

Box shifted(Box box, const Shift& lower, const Shift& upper) {
    for (std::size_t k = 0; k < lower.size(); ++k) {
        box.lower[k] = box.lower[k] + lower[k];
        box.upper[k] = box.upper[k] + upper[k];
    }
    return box;
}

Block shifted_back(Block block, const Nest& nest, const Shift& shift) {
    VarMap<Expr> values;
    for (std::size_t k = 0; k < shift.size(); ++k)
        if (shift[k] != 0) values[nest.indices[k]] = add(load(nest.indices[k]), -shift[k]);
    substitute_tidily(block, values);
    return block;
}

Facts facts_within(const Nest& nest, const Box& box, Facts outside) {
    for (std::size_t k = 0; k < nest.indices.size(); ++k) {
        const Type type = nest.indices[k]->type;
        outside.enter_loop(nest.indices[k], to_expr(box.lower[k], type), to_expr(box.upper[k], type),
                           integer(1));
    }
    return outside;
}

VarSet assigned_in(const Block& block) {
    VarSet assigned;
    for_each_stmt(block, [&](const Stmt& stmt) {
        if (stmt.target) assigned.insert(stmt.target->var);
        if (stmt.index) assigned.insert(stmt.index);
    });
    return assigned;
}

std::int64_t cost_of(const Expr& expr) {
    if (!expr || expr->operands.empty()) return 0;
    if (expr->op == Op::Load) return 1;
    const bool is_library_call =
        (expr->op >= Op::Cbrt && expr->op <= Op::Erfc && expr->op != Op::Fma) ||
        (expr->op == Op::Pow && !integer_value(expr->operands[1]) && !is_constant(expr->operands[1], 2));
    std::int64_t cost = is_library_call ? 30 : expr->op == Op::Div || expr->op == Op::Sqrt ? 5 : 1;
    for (const Expr& operand : expr->operands) cost += cost_of(operand);
    return cost;
}

std::int64_t cost_of(const Block& block) {
    constexpr std::int64_t typical_trips = 8;
    constexpr std::int64_t most = 1 << 20;
    std::int64_t cost = 0;
    for (const Stmt& stmt : block)
        cost += cost_of(stmt.value) + (stmt.accumulate ? 1 : 0) + cost_of(stmt.otherwise) +
                cost_of(stmt.body) * (is_loop(stmt) ? typical_trips : 1);
    return std::min(cost, most);
}

void add_remark(Stmt& stmt, const std::string& remark) {
    stmt.remark += (stmt.remark.empty() ? "" : "; ") + remark;
}

} // namespace ebbtide::transform
