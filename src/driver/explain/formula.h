// Counts of bytes as formulas in a program's sizes. Products stay factored, so that they read well.
#pragma once

#include "analysis/polynomial.h"

#include <functional>

namespace ebbtide::driver::explain {

enum class Accuracy { Exact, AtMost, About };

struct Term {
    std::int64_t numerator = 1, denominator = 1;
    std::vector<analysis::Polynomial> factors; ///< None is a constant, or has a common factor.
};

struct Formula {
    std::vector<Term> terms; ///< No two have the same factors. None for 0.
    Accuracy accuracy = Accuracy::Exact;
    std::vector<analysis::Polynomial> conditions; ///< It holds where none of these is negative.

    void add(const Formula& more);
    void multiply(const analysis::Polynomial& factor);
    void require(const analysis::Polynomial& nonnegative);
    void loosen(Accuracy to) { accuracy = std::max(accuracy, to); }
};

Formula constant_formula(std::int64_t value);
/// With each factor and condition replaced.
Formula mapped(const Formula& formula,
               const std::function<analysis::Polynomial(const analysis::Polynomial&)>& replace);
ir::VarSet variables_in(const Formula& formula);

/// The iterations of a loop.
struct Iterations {
    ir::Var index; ///< Null if it has none.
    analysis::Polynomial first, step, count;
    std::function<bool(const ir::Expr&)> varies; ///< Whether a node other than the index changes among them.
    /// A symbol for the sum of this over the iterations, which has no closed form.
    std::function<ir::Expr(const analysis::Polynomial&)> name_sum;
};
Formula summed(const Formula& each, const Iterations& iterations);

std::string to_text(const Formula& formula, ir::Language language);
std::string to_text(const analysis::Polynomial& p, ir::Language language);
/// `n >= 2`
std::string condition_text(const analysis::Polynomial& nonnegative, ir::Language language);

} // namespace ebbtide::driver::explain
