#include "analysis/piecewise.h"

#include "ir/build.h"
#include "ir/walk.h"

namespace ebbtide::analysis {
using namespace ir;
namespace {

constexpr std::size_t most_pieces = 16;

/// An outermost node of the subscripts that is not linear in the enclosing indices, or null.
Expr first_break(const Access& access) {
    VarSet indices;
    for (const Enclosure& enclosure : access.enclosures)
        if (enclosure.index) indices.insert(enclosure.index);
    Expr found;
    const auto breaks = [&](const Expr& node) {
        const bool wraps = (node->op == Op::Rem || node->op == Op::Modulo) &&
                           !intersects(variables_of(node->operands[1]), indices);
        if ((wraps || node->op == Op::Select || node->op == Op::Min || node->op == Op::Max) &&
            is_signed(node->type) && intersects(variables_of(node), indices))
            found = node;
        return found != nullptr;
    };
    for (const Expr& subscript : access.subscripts)
        if (any_node(subscript, breaks)) break;
    return found;
}

Access with_value(Access access, const Expr& node, const Expr& value, const std::vector<Enclosure>& inside) {
    for (Expr& subscript : access.subscripts)
        subscript = rewrite(subscript, [&](const Expr& part) { return same(part, node) ? value : part; });
    access.enclosures.insert(access.enclosures.end(), inside.begin(), inside.end());
    return access;
}

Access over_remainders(const Access& access, const Expr& node) {
    Facts facts;
    for (const Enclosure& enclosure : access.enclosures) enter(facts, enclosure);
    const Expr& divisor = node->operands[1];
    const bool positive_divisor = facts.proves_nonnegative(Polynomial(divisor));
    const bool positive =
        node->op == Op::Rem ? facts.proves_nonnegative(Polynomial(node->operands[0])) : positive_divisor;
    const Expr largest = add(positive_divisor ? divisor : apply(Op::Abs, {divisor}), -1);
    const Var remainder = temporary("remainder", node->type);
    const Enclosure sweep{.index = remainder,
                          .first = positive ? integer(0, node->type) : neg(largest),
                          .last = largest,
                          .step = integer(1, node->type)};
    return with_value(access, node, load(remainder), {Enclosure{}, sweep});
}

} // namespace

std::vector<Access> affine_pieces(const Access& access) {
    std::vector<Access> waiting{access};
    std::vector<Access> pieces;
    while (!waiting.empty()) {
        if (pieces.size() + waiting.size() > most_pieces) return {access};
        Access piece = std::move(waiting.back());
        waiting.pop_back();
        const Expr node = first_break(piece);
        if (!node) {
            pieces.push_back(std::move(piece));
        } else if (node->op == Op::Rem || node->op == Op::Modulo) {
            waiting.push_back(over_remainders(piece, node));
        } else {
            const std::size_t arms = node->op == Op::Select ? 1 : 0;
            const Expr test =
                arms == 1 ? node->operands[0]
                          : apply(node->op == Op::Min ? Op::LessEqual : Op::GreaterEqual, node->operands);
            waiting.push_back(with_value(piece, node, node->operands[arms], {{.condition = test}}));
            waiting.push_back(
                with_value(piece, node, node->operands[arms + 1], {{.condition = negation(test)}}));
        }
    }
    return pieces;
}

} // namespace ebbtide::analysis
