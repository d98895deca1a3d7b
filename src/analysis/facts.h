// Proofs of inequalities between polynomials, from loop bounds and guards.
#pragma once

#include "analysis/polynomial.h"

namespace ebbtide::analysis {

/// What holds at one place. Sound but not complete: a proof puts a bound in the place of each atom in turn,
/// innermost index first, and gives up after a fixed amount of work.
class Facts {
public:
    /// A null bound is unknown.
    void enter_loop(const ir::Var& index, const ir::Expr& first, const ir::Expr& last, const ir::Expr& step);
    void assume_nonnegative(const Polynomial& p);
    void assume(const ir::Expr& condition);
    bool proves_nonnegative(const Polynomial& p) const;

private:
    struct Fact {
        Polynomial nonnegative;
        std::size_t depth; ///< Of the innermost index in it, from 1.
    };
    struct Search;
    std::size_t depth_of(const ir::Expr& atom) const;
    std::size_t depth_of(const Polynomial& p) const;

    std::vector<ir::Var> indices_;
    std::vector<Fact> facts_;
    bool contradictory_ = false;
};

/// The operands of a chain of And, with Not moved inside Or.
std::vector<ir::Expr> conjuncts(const ir::Expr& condition);
/// Polynomials that are all at least 0 exactly when this comparison of signed integers holds.
std::optional<std::vector<Polynomial>> as_inequalities(const ir::Expr& comparison);

/// The least or the greatest of several values, without those that `facts` rule out.
Polynomial extreme(ir::Op min_or_max, const std::vector<Polynomial>& values, const Facts& facts,
                   ir::Type type);

} // namespace ebbtide::analysis
