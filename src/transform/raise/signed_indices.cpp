#include "ir/build.h"
#include "ir/walk.h"
#include "transform/raise/grid.h"

#include <algorithm>

namespace ebbtide::transform::cuda {
using namespace ir;
using analysis::Polynomial;
namespace {

bool is_wide_unsigned(Type type) { return type == Type::U32 || type == Type::U64; }

/// Large factors are those of a hash, which is meant to wrap.
bool may_wrap(const Expr& expr) {
    return any_node(expr, [](const Expr& node) {
        return node->op == Op::Integer &&
               (node->integer < 0 ? is_unsigned(node->type) : node->integer > 1 << 24);
    });
}

class Signer {
public:
    explicit Signer(const Grid& grid) {
        for (const Level& level : grid.all()) {
            indices_.insert(level.index);
            counts_.emplace_back(level.count);
        }
    }

    Expr operator()(const Expr& node) const {
        if (node->operands.empty()) return node;
        const Expr& first = node->operands.front();
        if (node->op == Op::Load || node->op == Op::Address) {
            std::vector<Expr> subscripts = node->operands;
            for (Expr& subscript : subscripts)
                if (is_wide_unsigned(subscript->type) && !may_wrap(subscript))
                    subscript = with_sign(subscript);
            return rebuild(node, std::move(subscripts));
        }
        if (!is_wide_unsigned(first->type) || may_wrap(node)) return node;
        if (node->op == Op::Convert && is_signed(node->type)) return convert(with_sign(first), node->type);
        return is_comparison(node->op) ? compared(node) : node;
    }

private:
    bool varies(const Expr& expr) const { return intersects(variables_of(expr), indices_); }

    bool is_nonnegative(const Expr& expr) const {
        if (expr->op == Op::Integer) return expr->integer >= 0;
        if (expr->op == Op::Load && indices_.contains(expr->var)) return true;
        if (std::ranges::count(counts_, Polynomial(expr)) > 0) return true;
        if (expr->op == Op::Convert && is_unsigned(expr->operands[0]->type))
            return expr->operands[0]->op == Op::Load;
        const bool keeps_sign = expr->op == Op::Add || expr->op == Op::Mul || expr->op == Op::Div ||
                                expr->op == Op::Rem ||
                                (expr->op == Op::Convert && is_signed(expr->operands[0]->type));
        return keeps_sign &&
               std::ranges::all_of(expr->operands, [&](const Expr& x) { return is_nonnegative(x); });
    }

    /// A size that all threads share is not negative either.
    bool is_size(const Expr& expr) const { return !varies(expr) || is_nonnegative(expr); }

    Expr with_sign(const Expr& expr) const {
        const Type type = bytes_of(expr->type) == 8 ? Type::I64 : Type::I32;
        if (!is_wide_unsigned(expr->type)) return expr;
        if (expr->op == Op::Convert && is_integer(expr->operands[0]->type))
            return convert(with_sign(expr->operands[0]), type);
        if (expr->operands.size() != 2 || expr->op == Op::Load || expr->op == Op::Text)
            return convert(expr, type);
        const Expr a = with_sign(expr->operands[0]), b = with_sign(expr->operands[1]);
        if (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul) return apply(expr->op, {a, b});
        if (!is_size(a) || !is_size(b)) return convert(expr, type);
        if (expr->op == Op::Div || expr->op == Op::Rem) return apply(expr->op, {a, b});
        if (b->op != Op::Integer || b->integer > 24) return convert(expr, type);
        const Expr power = integer(std::int64_t{1} << b->integer, type);
        return expr->op == Op::ShiftRight  ? divide(a, power)
               : expr->op == Op::ShiftLeft ? mul(a, power)
                                           : convert(expr, type);
    }

    /// `(unsigned)(i - 1) < n` tests both ends.
    Expr compared(const Expr& test) const {
        const Expr a = with_sign(test->operands[0]), b = with_sign(test->operands[1]);
        if (!varies(test)) return test;
        Expr plain = apply(test->op, {a, b});
        if (test->op == Op::Equal || test->op == Op::NotEqual || (is_size(a) && is_size(b))) return plain;
        if (!is_size(a) && !is_size(b)) return test;
        const Expr& doubtful = is_size(a) ? b : a;
        const bool is_below = (test->op == Op::Less || test->op == Op::LessEqual) == (doubtful == a);
        const Expr zero = integer(0, doubtful->type);
        return is_below ? both(apply(Op::GreaterEqual, {doubtful, zero}), plain)
                        : apply(Op::Or, {apply(Op::Less, {doubtful, zero}), plain});
    }

    VarSet indices_;
    std::vector<Polynomial> counts_;
};

} // namespace

Levels Grid::all() const {
    Levels levels;
    for (std::size_t k = 0; k < blocks.size(); ++k) levels.insert(levels.end(), {blocks[k], threads[k]});
    return levels;
}

void sign_indices(Block& body, const Grid& grid) { rewrite(body, Signer(grid)); }

} // namespace ebbtide::transform::cuda
