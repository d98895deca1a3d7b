// Whether an array assignment may run in place.
#include "frontend/fortran/lowering.h"

#include <algorithm>
#include <numeric>

namespace ebbtide::frontend::fortran {
namespace {

struct Nest {
    ir::VarMap<ir::Dimension> ranges; ///< Of indices with a step of 1.
    ir::VarSet varying;               ///< All indices, and whatever is assigned.

    bool varies(const Expr& expr) const {
        return ir::any_node(
            expr, [&](const Expr& node) { return node->op == Op::Load && varying.contains(node->var); });
    }

    /// The least or the greatest value of a subscript; null if unknown.
    Expr extreme(const Expr& subscript, bool greatest) const {
        const Linear sum = linear_form(subscript);
        Expr result = ir::integer(sum.constant, subscript->type);
        for (auto [term, factor] : sum.terms) {
            if (term->op == Op::Load && ranges.contains(term->var)) {
                const ir::Dimension& range = ranges.at(term->var);
                term = (factor > 0) == greatest ? range.upper : range.lower;
            }
            if (varies(term)) return nullptr;
            result = ir::add(result, ir::mul(ir::integer(factor, subscript->type), term));
        }
        return result;
    }

    /// Whether two subscripts differ, whichever iterations they are taken in.
    bool never_meet(const Expr& a, const Expr& b) const {
        if (const auto gap = difference(a, b)) {
            std::int64_t stride = 0;
            for (const auto& [term, factor] : linear_form(a).terms)
                if (varies(term)) stride = std::gcd(stride, factor);
            if ((stride == 0 ? *gap : *gap % stride) != 0) return true;
        }
        return difference(extreme(a, false), extreme(b, true)).value_or(0) > 0 ||
               difference(extreme(b, false), extreme(a, true)).value_or(0) > 0;
    }

    /// No element is assigned twice, so one that is used under the same subscripts is the iteration's own.
    bool may_conflict(const Expr& write, const Expr& use) const {
        if (use->var != write->var) return true;
        // Pointers in two records may lead to the same elements.
        for (const ir::Link& link : use->var->links)
            for (int k = 0; link.storage == ir::Storage::Pointer && k < link.dimension; ++k)
                if (!provably_equal(write->operands[k], use->operands[k])) return true;
        bool own = true;
        for (std::size_t k = 0; k < use->operands.size(); ++k) {
            const Expr& a = write->operands[k];
            const Expr& b = use->operands[k];
            if (never_meet(a, b)) return false;
            own = own && (provably_equal(a, b) || (!varies(a) && !varies(b)));
        }
        return !own;
    }
};

} // namespace

bool may_overlap(const Context& context, const ir::Block& nest, const Var& target) {
    Nest loops;
    std::set<Expr, ir::ByStructure> writes;
    std::set<Expr, ir::ByStructure> uses;
    bool hidden_use = false;
    ir::for_each_stmt(nest, [&](const ir::Stmt& stmt) {
        if (stmt.index) loops.varying.insert(stmt.index);
        if (stmt.index && ir::is_constant(stmt.step, 1)) loops.ranges[stmt.index] = {stmt.first, stmt.last};
        if (stmt.target) loops.varying.insert(stmt.target->var);
        loops.varying.insert(stmt.written.begin(), stmt.written.end());
        if (stmt.kind == ir::Kind::Assign && stmt.target->var == target) writes.insert(stmt.target);
        if (stmt.kind == ir::Kind::Assign && ir::is_within(stmt.target->var, target))
            writes.insert(stmt.target);
        if (stmt.kind == ir::Kind::Call) hidden_use = hidden_use || may_use(context, ir::Block{stmt}, target);
        // The first operand of an assignment of strings is its target.
        for (std::size_t k = 1; stmt.kind == ir::Kind::Opaque && k < stmt.arguments.size(); ++k)
            hidden_use = hidden_use || may_use(context, stmt.arguments[k], target);
        ir::for_each_expr(stmt, [&](const Expr& expr) {
            ir::for_each_node(expr, [&](const Expr& node) {
                if (node->op == Op::Load && may_share(context, node->var, target)) uses.insert(node);
            });
        });
    });
    return hidden_use || std::ranges::any_of(writes, [&](const Expr& write) {
               return std::ranges::any_of(uses,
                                          [&](const Expr& use) { return loops.may_conflict(write, use); });
           });
}

} // namespace ebbtide::frontend::fortran
