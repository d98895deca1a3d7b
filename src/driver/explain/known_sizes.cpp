#include "driver/explain/known_sizes.h"

#include "ir/account.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/views.h"

#include <algorithm>
#include <utility>

namespace ebbtide::driver::explain {
using namespace ir;
using analysis::Polynomial;
namespace {

bool is_followed(const Var& var) {
    return !is_array(var) && (is_integer(var->type) || var->type == Type::Bool);
}

/// Such a value is a size, and not the result of a long or real computation.
bool is_readable(const Expr& value) {
    constexpr int most_nodes = 200;
    int nodes = 0;
    return !any_node(value, [&](const Expr& node) { return is_real(node->type) || ++nodes > most_nodes; });
}

/// 1 or -1 if all the terms of the highest degree have that sign, and otherwise 0.
int sign_when_large(const Polynomial& p) {
    std::set<int> signs;
    for (const auto& [monomial, coefficient] : p.terms)
        if (monomial.size() == degree(p)) signs.insert(coefficient > 0 ? 1 : -1);
    return signs.size() == 1 ? *signs.begin() : 0;
}

/// The IR truncates a quotient and a formula rounds it down, so both sides are made positive.
Expr quotient(const Expr& node, Formula& formula) {
    Polynomial above(node->operands[0]), below(node->operands[1]);
    if (sign_when_large(below) < 0) above = -above, below = -below;
    const std::int64_t divisor = constant_value(below).value_or(0);
    if (divisor > 0 &&
        std::ranges::all_of(above.terms, [&](const auto& term) { return term.second % divisor == 0; })) {
        for (auto& [monomial, coefficient] : above.terms) coefficient /= divisor;
        return to_expr(above, node->type);
    }
    const int sign = sign_when_large(above) < 0 ? -1 : 1;
    formula.require(sign * above);
    const Expr positive = divide(to_expr(sign * above, node->type), to_expr(below, node->type));
    return sign < 0 ? neg(positive) : positive;
}

Expr settled(const Expr& node, Formula& formula) {
    if (!is_integer(node->type)) return node;
    if (node->op == Op::Div && is_signed(node->type)) return quotient(node, formula);
    if (node->op == Op::Select)
        return KnownSizes::holds_when_large(node->operands[0], formula) ? node->operands[1] : node;
    if (node->op != Op::Min && node->op != Op::Max) return node;
    const Polynomial first(node->operands[0]), second(node->operands[1]);
    int sign = first == second ? 1 : sign_when_large(first - second);
    // A length such as `last - first + 1` has terms of both signs.
    if (sign == 0 && node->op == Op::Max && constant_value(second)) sign = 1;
    if (sign == 0) return node;
    formula.require(sign * (first - second));
    return node->operands[(sign > 0) == (node->op == Op::Max) ? 0 : 1];
}

Expr bound_through(const Expr& query, const Expr& argument) {
    const Var& parameter = query->var;
    if (argument->op != Op::Address || !query->operands.empty()) return query;
    const int dimension = static_cast<int>(query->integer);
    if (query->op == Op::UpperBound && parameter->assumed_shape && parameter->shape[dimension].lower)
        return convert(
            add(transform::extent_through(argument, dimension), add(parameter->shape[dimension].lower, -1)),
            query->type);
    if (!argument->operands.empty() || argument->var->shape.size() != parameter->shape.size()) return query;
    return convert((query->op == Op::UpperBound ? upper_bound : lower_bound)(argument->var, dimension, {}),
                   query->type);
}

} // namespace

Expr in_terms_of_call(const Expr& expr, const VarMap<Expr>& arguments) {
    return rewrite(expr, [&](const Expr& node) {
        const auto found = node->var ? arguments.find(node->var) : arguments.end();
        if (found == arguments.end() || !found->second) return node;
        const Expr& given = found->second;
        if (node->op == Op::LowerBound || node->op == Op::UpperBound) return bound_through(node, given);
        if (node->op == Op::IsBound && node->var->is_optional)
            return given->op == Op::Address && given->var->is_optional ? is_bound(given->var)
                                                                       : boolean(given->op != Op::Absent);
        if (node->op != Op::Load || given->op == Op::Absent || given->type != node->type) return node;
        if (given->op != Op::Address) return given;
        const std::vector<Expr>& subscripts = is_array(node->var) ? node->operands : given->operands;
        const bool is_alike =
            subscripts.size() == given->var->shape.size() &&
            (!is_array(node->var) ||
             std::ranges::all_of(given->operands, [](const Expr& at) { return is_constant(at, 0); }));
        return is_alike ? load(given->var, subscripts) : node;
    });
}

Var Glossary::symbol(const std::string& wish, const std::string& meaning, const Var& of) {
    Var& var = by_meaning_[{meaning, of ? of->id : 0}];
    if (var) return var;
    std::string name = wish;
    for (int k = 2; !names_.insert(name).second; ++k) name = wish + "_" + std::to_string(k);
    var = temporary(name, of ? of->type : Type::I64);
    meanings[var] = meaning;
    return var;
}

Expr KnownSizes::value_of(const Expr& expr) const {
    return rewrite(expr, [&](const Expr& node) {
        if (!node->var || !node->operands.empty()) return node;
        if (node->op == Op::Load) return values_.contains(node->var) ? values_.at(node->var) : node;
        const auto known = bounds_.find(node->var);
        if ((node->op != Op::LowerBound && node->op != Op::UpperBound) || known == bounds_.end() ||
            node->integer >= std::ssize(known->second))
            return node;
        const Dimension& dimension = known->second[node->integer];
        return convert(node->op == Op::LowerBound ? dimension.lower : dimension.upper, node->type);
    });
}

Polynomial KnownSizes::large(const Expr& expr, Formula& formula) const {
    return Polynomial(rewrite(value_of(expr), [&](const Expr& node) { return settled(node, formula); }));
}

bool KnownSizes::holds_when_large(const Expr& test, Formula& formula) {
    const std::vector<Expr>& sides = test->operands;
    if (test->op == Op::And) {
        Formula both = formula;
        if (!holds_when_large(sides[0], both) || !holds_when_large(sides[1], both)) return false;
        formula = std::move(both);
        return true;
    }
    if (test->op == Op::IsBound || is_constant(test, 1)) return true;
    if (test->op < Op::Less || test->op > Op::GreaterEqual || !is_integer(sides[0]->type)) return false;
    Formula with = formula;
    const auto side = [&](std::size_t k) {
        return Polynomial(rewrite(sides[k], [&](const Expr& node) { return settled(node, with); }));
    };
    const Polynomial slack = (test->op <= Op::LessEqual ? side(1) - side(0) : side(0) - side(1)) -
                             (test->op == Op::Less || test->op == Op::Greater ? 1 : 0);
    if (sign_when_large(slack) < 0) return false;
    with.require(slack);
    formula = std::move(with);
    return true;
}

void KnownSizes::forget(const Var& var, const Position& position) {
    if (!is_followed(var)) return;
    const std::string line = std::to_string(position.line);
    unknowns_->push_back(glossary_->symbol(var->name + "_" + line,
                                           "the value that line " + line + " gives " + var->name, var));
    values_[var] = load(unknowns_->back());
}

void KnownSizes::forget(const analysis::Effects& changes, const Position& position) {
    for (const Var& var : changes.writes) forget(var, position);
    for (const Var& var : changes.rebinds) bounds_.erase(var);
}

void KnownSizes::pass(const Stmt& stmt, const analysis::Effects& changes) {
    const Var target = stmt.target && stmt.target->operands.empty() ? stmt.target->var : nullptr;
    if (target && stmt.kind == Kind::Assign && is_followed(target)) {
        const Expr value = value_of(stmt.accumulate ? add(stmt.target, stmt.value) : stmt.value);
        if (is_readable(value)) {
            values_[target] = value;
            return;
        }
    }
    std::vector<Dimension> bounds;
    if (target && (stmt.kind == Kind::Allocate || stmt.kind == Kind::Bind)) {
        for (const auto& [lower, upper] : stmt.bounds)
            if (lower && upper) bounds.push_back({value_of(lower), value_of(upper)});
        if (bounds.size() < stmt.bounds.size()) bounds.clear();
        const Var source = stmt.value && stmt.value->operands.empty() ? stmt.value->var : nullptr;
        if (stmt.bounds.empty() && source && bounds_.contains(source)) bounds = bounds_.at(source);
    }
    forget(changes, stmt.account ? stmt.account->position : stmt.position);
    if (!bounds.empty()) bounds_[target] = std::move(bounds);
}

void KnownSizes::join(const KnownSizes& other, const Position& position) {
    VarSet differing;
    for (const KnownSizes* arm : {&std::as_const(*this), &other})
        for (const auto& [var, value] : arm->values_)
            if (!same(value_of(load(var)), other.value_of(load(var)))) differing.insert(var);
    for (const Var& var : differing) forget(var, position);
    std::erase_if(bounds_, [&](const auto& entry) {
        const auto theirs = other.bounds_.find(entry.first);
        return theirs == other.bounds_.end() ||
               !std::ranges::equal(entry.second, theirs->second, [](const Dimension& a, const Dimension& b) {
                   return same(a.lower, b.lower) && same(a.upper, b.upper);
               });
    });
}

} // namespace ebbtide::driver::explain
