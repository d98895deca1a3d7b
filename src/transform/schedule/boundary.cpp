// Boundary conditions make subscripts and guards irregular, but only within a few points of the edge.
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/schedule/rungs.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;
using namespace analysis;
namespace {

constexpr std::int64_t widest_margin = 4;

bool is_choice(const Expr& node) {
    const bool chooses = is_comparison(node->op) || node->op == Op::Min || node->op == Op::Max ||
                         node->op == Op::Rem || node->op == Op::Modulo || node->op == Op::Abs;
    return chooses && is_integer(node->operands[0]->type);
}

/// Rewrites a body with what holds in a part of its nest.
class Settler {
public:
    Settler(const Nest& nest, const Box& box, const Site& site)
        : privates_(nest.privates), varying_(assigned_in(nest.body)),
          facts_(facts_within(nest, box, site.facts)) {
        varying_.insert(privates_.begin(), privates_.end());
    }

    /// `known` has the values of private integers.
    Block settle(const Block& block, VarMap<Expr>& known) const {
        Block result;
        for (Stmt stmt : block) {
            if (is_loop(stmt)) forget(stmt.body, known);
            if (stmt.index) known.erase(stmt.index);
            const Expr scalar = stmt.target && !is_array(stmt.target->var) ? stmt.target : nullptr;
            replace_exprs(stmt, [&](const Expr& expr) {
                return &expr == &stmt.target && scalar ? expr : settle(substitute(expr, known));
            });
            if (stmt.kind == Kind::If && stmt.value->op == Op::Integer) {
                append(result, settle(stmt.value->integer != 0 ? stmt.body : stmt.otherwise, known));
                continue;
            }
            for (Block* inner : {&stmt.body, &stmt.otherwise}) {
                VarMap<Expr> inside = known;
                *inner = settle(*inner, inside);
            }
            forget({stmt}, known);
            if (stmt.kind == Kind::Assign && scalar && !stmt.accumulate && !is_real(scalar->type) &&
                privates_.contains(scalar->var) && is_steady(stmt.value))
                known[scalar->var] = stmt.value;
            result.push_back(std::move(stmt));
        }
        return result;
    }

private:
    static void forget(const Block& block, VarMap<Expr>& known) {
        for (const Var& var : assigned_in(block)) known.erase(var);
        for_each_stmt(block, [&](const Stmt& stmt) {
            for (const Expr& argument : stmt.arguments)
                if (argument->op == Op::Address) known.erase(argument->var);
        });
    }

    bool is_steady(const Expr& expr) const {
        return !any_node(expr, [&](const Expr& node) {
            return node->var &&
                   (varying_.contains(node->var) || (node->op == Op::Load && is_array(node->var)));
        });
    }

    Expr settle(const Expr& expr) const {
        return rewrite(
            expr, [&](const Expr& node) { return is_choice(node) && is_steady(node) ? choose(node) : node; });
    }

    Expr choose(const Expr& node) const {
        const auto holds = [&](const Polynomial& p) { return facts_.proves_nonnegative(p); };
        const Polynomial a(node->operands[0]);
        if (node->op == Op::Abs) return holds(a) ? node->operands[0] : node;
        const Polynomial b(node->operands[1]);
        if (!is_signed(node->operands[0]->type) && !(holds(a) && holds(b))) return node;
        if (node->op == Op::Rem || node->op == Op::Modulo) {
            for (const int wraps : {0, 1})
                if (holds(a - wraps * b) && holds((wraps + 1) * b - a - 1))
                    return convert(to_expr(a - wraps * b, index_type(node)), node->type);
            return node;
        }
        // Whichever signs the difference can have, the answer may be the same for all of them.
        Expr answer;
        for (const int sign : {-1, 0, 1}) {
            if (sign == 0 ? holds(a - b - 1) || holds(b - a - 1) : holds(sign * (b - a))) continue;
            if (sign == 0 && !is_comparison(node->op)) continue;
            const Expr here = is_comparison(node->op)
                                  ? apply(node->op, {integer(sign), integer(0)})
                                  : node->operands[(sign < 0) == (node->op == Op::Min) ? 0 : 1];
            if (answer && !same(answer, here)) return node;
            answer = here;
        }
        return answer ? answer : node;
    }

    const VarSet& privates_;
    VarSet varying_;
    Facts facts_;
};

std::size_t count_choices(const Block& block) {
    std::size_t count = 0;
    for_each_stmt(block, [&](const Stmt& stmt) {
        for_each_expr(stmt, [&](const Expr& expr) {
            for_each_node(expr, [&](const Expr& node) { count += is_choice(node) ? 1 : 0; });
        });
    });
    return count;
}

} // namespace

std::optional<Peeled> peel_boundary(const Nest& nest, const Site& site) {
    const std::size_t depth = nest.indices.size();
    const std::size_t choices = count_choices(nest.body);
    if (choices == 0) return std::nullopt;
    Shift lower(depth, widest_margin), upper(depth, -widest_margin);
    for (std::size_t k = 0; k < depth; ++k) // Some point has to be left, or everything would be provable.
        if (const auto length = constant_value(nest.box.upper[k] - nest.box.lower[k])) {
            lower[k] = std::clamp<std::int64_t>((*length - 1) / 2, 0, widest_margin);
            upper[k] = -lower[k];
        }
    const auto settled = [&] {
        VarMap<Expr> known;
        return Settler(nest, shifted(nest.box, lower, upper), site).settle(nest.body, known);
    };
    const std::size_t fewest = count_choices(settled());
    if (fewest >= choices) return std::nullopt;
    for (Shift* margins : {&lower, &upper})
        for (std::int64_t& margin : *margins) {
            const std::int64_t widest = std::exchange(margin, 0);
            while (margin != widest && count_choices(settled()) > fewest) margin += widest > 0 ? 1 : -1;
        }

    Peeled peeled{nest, {}};
    peeled.interior.box = shifted(nest.box, lower, upper);
    peeled.interior.body = settled();
    Block body = nest.body;
    refresh_labels(body);
    peeled.boundary = rim_of_row(nest, nest.box, peeled.interior.box, std::move(body));
    if (peeled.boundary.empty()) return peeled;
    for (std::size_t k = depth - 1; k-- > 0;) {
        const Type type = nest.indices[k]->type;
        peeled.boundary = {for_loop(nest.indices[k], to_expr(nest.box.lower[k], type),
                                    to_expr(nest.box.upper[k], type), nullptr, std::move(peeled.boundary),
                                    nest.position)};
    }
    peeled.boundary.front().remark = "the points that meet a boundary condition, in order";
    return peeled;
}

} // namespace ebbtide::transform
