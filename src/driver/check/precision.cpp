#include "driver/check/precision.h"

#include "ir/build.h"
#include "ir/loop_directive.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::driver {
using namespace ir;
namespace {

/// Widening a float is exact, and `real(i)/n` is the same in every evaluation; neither blurs a derivative.
bool rounds_to_single(const Expr& node) {
    if (node->type != Type::F32 || node->op < Op::Convert) return false;
    return node->op >= Op::Sqrt || node->op == Op::Pow || any_node(node, [](const Expr& operand) {
               return operand->op == Op::Load && is_real(operand->type) &&
                      operand->var->scope != Scope::Constant;
           });
}

bool computes_in_single(const Stmt& stmt) {
    bool found = stmt.accumulate && stmt.target->type == Type::F32;
    for_each_expr(stmt, [&](const Expr& expr) { found = found || any_node(expr, rounds_to_single); });
    return found;
}

bool uses_single(const Problem& problem) {
    return std::any_of(
               problem.slots.begin(), problem.slots.end(),
               [](const Slot& slot) { return slot.has_derivative() && slot.var->type == Type::F32; }) ||
           reaches_stmt(*problem.program, problem.key, computes_in_single);
}

Precision of_arithmetic(const Problem& problem) {
    if (uses_single(problem))
        return {.name = "single",
                .epsilon = 0x1p-24,
                .steps = {1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4},
                .nudge = 3e-2,
                .value_tolerance = 1e-4,
                .difference_tolerance = 2e-3,
                .dot_tolerance = 1e-4,
                .faintest = 1e-1,
                .widest_weighting = 1e2};
    return {.name = "double",
            .epsilon = 0x1p-53,
            .steps = {1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9},
            .nudge = 1e-3,
            .value_tolerance = 1e-11,
            .difference_tolerance = 1e-7,
            .dot_tolerance = 1e-11,
            .faintest = 1e-3,
            .widest_weighting = 1e5};
}

} // namespace

Precision precision_of(const Problem& problem) {
    // A loop's tolerance is relative to the largest adjoint of each array, and the dot product to typical
    // ones.
    constexpr double margin = 100;
    constexpr double loosest = 0.1;
    Precision precision = of_arithmetic(problem);
    const double by_default = precision.name == "single" ? 1e-6 : 1e-12;
    reaches_stmt(*problem.program, problem.key, [&](const Stmt& loop) {
        if (!loop.directive) return false;
        const double reduction = loop.directive->reduction > 0 ? loop.directive->reduction : by_default;
        precision.iteration_error =
            std::max({precision.iteration_error.value_or(0), reduction, loop.directive->residual});
        return false;
    });
    if (precision.iteration_error)
        precision.dot_tolerance =
            std::min(precision.dot_tolerance + margin * *precision.iteration_error, loosest);
    return precision;
}

} // namespace ebbtide::driver
