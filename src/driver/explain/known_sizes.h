// Follows the integers of a routine from statement to statement, in terms of their values on entry.
#pragma once

#include "analysis/effects.h"
#include "driver/explain/formula.h"

namespace ebbtide::driver::explain {

/// Stands for numbers that only a run can tell.
struct Glossary {
    ir::VarMap<std::string> meanings;

    /// One meaning, `of` one variable if any, has one name. It begins with `wish`.
    ir::Var symbol(const std::string& wish, const std::string& meaning, const ir::Var& of = nullptr);

private:
    std::map<std::pair<std::string, int>, ir::Var> by_meaning_;
    std::set<std::string> names_;
};

/// A callee's expression, with the `arguments` of a call for its parameters.
ir::Expr in_terms_of_call(const ir::Expr& expr, const ir::VarMap<ir::Expr>& arguments);

class KnownSizes {
public:
    /// `unknowns` gets each symbol that is made for a value.
    KnownSizes(Glossary& glossary, std::vector<ir::Var>& unknowns)
        : glossary_(&glossary), unknowns_(&unknowns) {}

    ir::Expr value_of(const ir::Expr& expr) const;
    /// The same without the minima, maxima and choices that are settled once sizes are large. What that takes
    /// becomes a condition of `formula`.
    analysis::Polynomial large(const ir::Expr& expr, Formula& formula) const;
    /// Whether a test of sizes, as `value_of` gives it, holds once they are large. Likewise.
    static bool holds_when_large(const ir::Expr& test, Formula& formula);

    /// Steps over a statement without a body, which `changes` these.
    void pass(const ir::Stmt& stmt, const analysis::Effects& changes);
    void forget(const analysis::Effects& changes, const ir::Position& position);
    void set(const ir::Var& var, ir::Expr value) { values_[var] = std::move(value); }
    void enter_loop(const ir::Var& index) { values_.erase(index); }
    /// Keeps what is the same after the `other` arm of a branch.
    void join(const KnownSizes& other, const ir::Position& position);

private:
    void forget(const ir::Var& var, const ir::Position& position);

    Glossary* glossary_;
    std::vector<ir::Var>* unknowns_;
    ir::VarMap<ir::Expr> values_;
    ir::VarMap<std::vector<ir::Dimension>> bounds_;
};

} // namespace ebbtide::driver::explain
