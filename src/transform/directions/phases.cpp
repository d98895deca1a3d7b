#include "transform/directions/phases.h"

#include "ir/build.h"
#include "ir/walk.h"
#include "transform/directions/varying.h"
#include "transform/prepare/tidy.h"

#include <algorithm>

namespace ebbtide::transform {

using namespace ir;

namespace {

bool reads_storage(const Expr& node) { return node->op == Op::Load || node->op == Op::Address; }

bool has_reals(const Expr& expr) {
    return any_node(expr, [](const Expr& node) { return is_real(node->type); });
}

/// A test of integers or flags may be all that keeps these from failing.
bool may_fail(const Expr& expr) {
    return any_node(expr, [](const Expr& node) {
        const bool divides = node->op >= Op::Div && node->op <= Op::Modulo && is_integer(node->type);
        return divides || (node->op == Op::Load && (is_array(node->var) || node->var->is_optional));
    });
}

/// The uniform value that `expr` multiplies `weight` by, in one operation at most; or null.
Expr coefficient_in(const Expr& expr, const Expr& weight) {
    const std::vector<Expr>& operands = expr->operands;
    if (same(expr, weight)) return number(1, expr->type);
    if (is_constant(expr, 0)) return expr;
    if (expr->op == Op::Neg) {
        const Expr inner = coefficient_in(operands[0], weight);
        return inner ? neg(inner) : nullptr;
    }
    if (expr->op == Op::Select && !is_varying(operands[0])) {
        const Expr then = coefficient_in(operands[1], weight);
        const Expr otherwise = coefficient_in(operands[2], weight);
        return then && otherwise ? select(operands[0], then, otherwise) : nullptr;
    }
    if (expr->op != Op::Mul && expr->op != Op::Div) return nullptr;
    const std::size_t side = expr->op == Op::Mul && !is_varying(operands[0]) ? 1 : 0;
    const Expr sign = operands[side]->op <= Op::Load || operands[side]->op == Op::Neg
                          ? coefficient_in(operands[side], weight)
                          : nullptr;
    if (!sign || sign->op != Op::Real || is_varying(operands[1 - side])) return nullptr;
    return expr->op == Op::Div ? divide(sign, operands[1]) : mul(sign, operands[1 - side]);
}

/// `weight == 0 ? 0 : coefficient*weight`, where the coefficient is zero at a kink.
struct Guard {
    Expr weight, coefficient;
};

/// Compilers do not vectorise a loop over the directions that mixes their tests with uniform ones.
std::optional<Guard> guard_with_kink(const Expr& expr) {
    if (expr->op != Op::Select || !is_constant(expr->operands[1], 0)) return std::nullopt;
    Expr test = expr->operands[0];
    Expr kink = boolean(false);
    for (; test->op == Op::Or && !is_varying(test->operands[1]); test = test->operands[0])
        kink = apply(Op::Or, {test->operands[1], kink});
    if (test->op != Op::Equal || !is_constant(test->operands[1], 0) || !is_varying(test)) return std::nullopt;
    const Expr coefficient = coefficient_in(expr->operands[2], test->operands[0]);
    if (!coefficient || (is_constant(kink, 0) && expr->operands[2]->op != Op::Select)) return std::nullopt;
    return Guard{test->operands[0], select(kink, expr->operands[1], coefficient)};
}

class Splitter {
public:
    Splitter(const Block& code, const Surroundings& around) : around_(around) {
        for_each_stmt(code, [&](const Stmt& stmt) {
            if (stmt.target && !is_varying(stmt.target->var)) ++writes_[storage_of(stmt.target->var)].to_come;
        });
    }

    Block split(const Block& code, Block& uniform) {
        Block varying;
        for (const Stmt& stmt : code) {
            if (stmt.kind == Kind::If) {
                split_branch(stmt, uniform, varying);
            } else if (is_varying(stmt.target->var)) {
                const Place place{uniform, stmt.position, boolean(true)};
                Stmt& mirror = varying.emplace_back(stmt);
                mirror.value = prepared(stmt.value, place);
                mirror.target = prepared(stmt.target, place);
            } else {
                uniform.push_back(stmt);
                Writes& writes = writes_[storage_of(stmt.target->var)];
                writes = {writes.to_come - 1, ++clock_};
            }
        }
        return varying;
    }

    VarSet handed_on;

private:
    struct Writes {
        int to_come = 0;
        int last = 0; ///< By the clock; 0 if there was none yet.
    };

    /// Where an expression stands.
    struct Place {
        Block& uniform;
        const Position& position;
        Expr guard; ///< The uniform tests of the lazy operators around it.
    };

    struct Known {
        Expr scalar;
        int time = 0;
    };

    int storage_of(const Var& var) const {
        return var->alias_class != 0 && !around_.disjoint ? -std::abs(var->alias_class) : var->id;
    }

    template <class Test> bool any_writes(const Expr& expr, const Test& test) const {
        return any_node(expr, [&](const Expr& node) {
            const auto found = reads_storage(node) ? writes_.find(storage_of(node->var)) : writes_.end();
            return found != writes_.end() && test(node->var, found->second);
        });
    }

    /// Whether the second phase would find another value.
    bool is_lost(const Expr& expr) const {
        return any_writes(expr, [&](const Var& var, const Writes& writes) {
            return writes.to_come > 0 || (around_.is_fissioned && !is_array(var));
        });
    }

    /// The compiler takes what never changes out of the loop.
    bool is_worth_a_name(const Expr& expr) const {
        return any_node(expr, [&](const Expr& node) {
            return is_real(node->type) && is_costly(node) &&
                   (!around_.changing || intersects(variables_of(node), *around_.changing));
        });
    }

    static std::string name_for(const Expr& value) {
        if (value->op == Op::Load && !value->var->owner) return value->var->name + "_then";
        if (value->op == Op::Div && is_constant(value->operands[0], 1)) return "inverse";
        return value->type == Type::Bool ? "holds" : is_real(value->type) ? "partial" : "number";
    }

    Expr named(const Expr& value, const Place& place) {
        const Expr safe = may_fail(value) ? select(place.guard, value, number(0, value->type)) : value;
        Known& known = known_[safe];
        const auto is_later = [&](const Var&, const Writes& writes) { return writes.last > known.time; };
        if (known.scalar && !any_writes(safe, is_later)) return known.scalar;
        known = {load(temporary(name_for(value), value->type)), clock_};
        handed_on.insert(known.scalar->var);
        place.uniform.push_back(assign(known.scalar, safe, place.position));
        return known.scalar;
    }

    Expr prepared(const Expr& expr, const Place& place) {
        const std::vector<Expr>& operands = expr->operands;
        if (!is_varying(expr)) {
            if (!is_lost(expr) && !is_worth_a_name(expr)) return expr;
            // Sums of subscripts are cheap to repeat, and the compiler sees how they step.
            const bool is_linear = is_integer(expr->type) && expr->op >= Op::Neg && expr->op <= Op::Mul;
            if (!is_linear && expr->op != Op::Neg) return named(expr, place);
        } else if (const std::optional<Guard> guard = guard_with_kink(expr)) {
            const Expr weight = prepared(guard->weight, place);
            const Expr coefficient = named(guard->coefficient, place);
            const Expr smaller = apply(Op::Min, {apply(Op::Abs, {weight}), apply(Op::Abs, {coefficient})});
            const Expr zero = operands[1];
            return select(apply(Op::LessEqual, {smaller, zero}), zero, mul(coefficient, weight));
        } else if (expr->op == Op::Div && is_real(expr->type) && !is_varying(operands[1])) {
            const Expr numerator = prepared(operands[0], place);
            return mul(numerator, prepared(divide(number(1, expr->type), operands[1]), place));
        }
        const bool is_lazy = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
        std::vector<Expr> parts;
        parts.reserve(operands.size());
        for (const Expr& operand : operands) {
            Place inside = place;
            if (is_lazy && !parts.empty() && !is_varying(operands[0])) {
                const bool if_false = expr->op == Op::Or || parts.size() == 2;
                inside.guard = both(place.guard, if_false ? negation(operands[0]) : operands[0]);
            }
            parts.push_back(prepared(operand, inside));
        }
        return parts == operands ? expr : rebuild(expr, std::move(parts));
    }

    void split_branch(const Stmt& stmt, Block& uniform, Block& varying) {
        const Place place{uniform, stmt.position, boolean(true)};
        Stmt second = if_then(stmt.value, {}, {}, stmt.position);
        if (is_varying(stmt.value)) {
            second.value = prepared(stmt.value, place);
            second.body = split(stmt.body, uniform);
            second.otherwise = split(stmt.otherwise, uniform);
            return varying.push_back(std::move(second));
        }
        const auto is_second = [](const Stmt& inner) {
            return inner.target && is_varying(inner.target->var);
        };
        // A second test of reals might round otherwise.
        if (any_stmt(stmt.body, is_second) || any_stmt(stmt.otherwise, is_second))
            second.value = has_reals(stmt.value) ? named(stmt.value, place) : prepared(stmt.value, place);
        Stmt first = second;
        const auto before = known_;
        second.body = split(stmt.body, first.body);
        known_ = before;
        second.otherwise = split(stmt.otherwise, first.otherwise);
        known_ = before;
        add_branch(std::move(first), uniform);
        add_branch(std::move(second), varying);
    }

    static void add_branch(Stmt branch, Block& block) {
        if (branch.body.empty()) {
            branch.value = negation(branch.value);
            std::swap(branch.body, branch.otherwise);
        }
        if (!branch.body.empty()) block.push_back(std::move(branch));
    }

    const Surroundings& around_;
    std::map<int, Writes> writes_;
    std::map<Expr, Known, ByStructure> known_;
    int clock_ = 0;
};

} // namespace

bool is_straight(const Stmt& stmt) {
    if (stmt.kind == Kind::Assign) return stmt.target->type != Type::Object;
    return stmt.kind == Kind::If && std::ranges::all_of(stmt.body, is_straight) &&
           std::ranges::all_of(stmt.otherwise, is_straight);
}

Phases split_phases(const Block& code, const Surroundings& around) {
    Splitter splitter(code, around);
    Phases phases;
    phases.varying = splitter.split(code, phases.uniform);
    phases.handed_on = std::move(splitter.handed_on);
    return phases;
}

} // namespace ebbtide::transform
