#include "transform/jacobian/guards.h"

#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/derive/extents.h"

#include <algorithm>
#include <ranges>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

class Guards {
public:
    Guards(Language language, bool is_head) : language_(language), is_head_(is_head) {}

    void add(const Expr& expr) {
        const bool is_lazy = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
        for (std::size_t k = 0; k < (is_lazy ? 1 : expr->operands.size()); ++k) add(expr->operands[k]);
        if (expr->op == Op::Load) add_element(expr->var, expr->operands);
        if (is_integer(expr->type) && (expr->op == Op::Div || expr->op == Op::Rem || expr->op == Op::Modulo))
            require(apply(Op::NotEqual, {expr->operands[1], integer(0, expr->type)}));
    }

    /// Each may be evaluated only if those before it hold.
    std::vector<Expr> tests;

private:
    void require(const Expr& test) {
        const auto is_twin = [&](const Expr& other) { return same(other, test); };
        if (!is_constant(test, 1) && std::ranges::none_of(tests, is_twin)) tests.push_back(test);
    }

    /// Programs reach beyond the extent that they declare for a parameter.
    bool has_true_bounds(const Var& var, const Level& level, std::size_t dimension) const {
        const Dimension& declared = var->shape[dimension];
        const bool is_fortran_handle =
            level.storage == Storage::Pointer || level.storage == Storage::Allocatable;
        if (language_ == Language::Fortran && (var->assumed_shape || is_fortran_handle)) return true;
        if (!declared.lower || !declared.upper) return false;
        return dimension > 0 || var->scope != Scope::Parameter ||
               (is_head_ && language_ == Language::Fortran);
    }

    void add_element(const Var& var, const std::vector<Expr>& subscripts) {
        if (root_of(var)->is_optional) require(is_bound(root_of(var)));
        if (!is_array(var)) return;
        for (const Level& level : levels_of(var)) {
            const std::vector<Expr> row(subscripts.begin(), subscripts.begin() + level.first);
            if (handle_at(address(var, row))) require(is_bound(var, row));
            Expr inside = boolean(true);
            for (std::size_t d = level.first; d < level.end; ++d) {
                if (!has_true_bounds(var, level, d) || var->unit_dimensions.contains(static_cast<int>(d)))
                    continue;
                const int dimension = static_cast<int>(d);
                inside = both(inside,
                              both(apply(Op::GreaterEqual, {subscripts[d], lower_bound(var, dimension, row)}),
                                   apply(Op::LessEqual, {subscripts[d], upper_bound(var, dimension, row)})));
            }
            require(inside);
        }
    }

    Language language_;
    bool is_head_;
};

} // namespace

Block guarded(Block code, const std::vector<Expr>& expressions, Language language, bool is_head) {
    Guards guards(language, is_head);
    for (const Expr& expr : expressions) guards.add(expr);
    for (const Expr& test : guards.tests | std::views::reverse) code = {if_then(test, std::move(code))};
    return code;
}

} // namespace ebbtide::transform::sparse
