// A normal form of integer expressions, in which `(j + 1)*n + i` and `j*n + i + n` are equal.
#pragma once

#include "ir/ir.h"

#include <optional>

namespace ebbtide::analysis {

/// A product of atoms, sorted. An atom is a variable, or any expression but a sum or a product.
using Monomial = std::vector<ir::Expr>;

struct HighestDegreeFirst {
    bool operator()(const Monomial& a, const Monomial& b) const;
};

/// Over the true integers: index arithmetic of 32 bits or more is taken not to wrap.
struct Polynomial {
    Polynomial(std::int64_t constant = 0);
    /// Looks through integer conversions.
    explicit Polynomial(const ir::Expr& expr);

    std::map<Monomial, std::int64_t, HighestDegreeFirst> terms; ///< No coefficient is 0.
};

Polynomial operator+(Polynomial a, const Polynomial& b);
Polynomial operator-(Polynomial a, const Polynomial& b);
Polynomial operator-(const Polynomial& a);
Polynomial operator*(const Polynomial& a, const Polynomial& b);
bool operator==(const Polynomial& a, const Polynomial& b);

std::optional<std::int64_t> constant_value(const Polynomial& p);
std::int64_t constant_term(const Polynomial& p);
std::size_t degree(const Polynomial& p);
std::vector<ir::Expr> atoms_of(const Polynomial& p);
/// Inside atoms too.
bool mentions(const Polynomial& p, const ir::Var& var);
bool mentions(const Polynomial& p, const ir::VarSet& variables);

/// `coefficient*atom + rest`, where no term of `rest` has the atom as a factor.
struct Factored {
    Polynomial coefficient;
    Polynomial rest;
};
Factored factor_out(const Polynomial& p, const ir::Expr& atom);
/// The same for a scalar, or nothing if either part still depends on it.
std::optional<Factored> linear_in(const Polynomial& p, const ir::Var& var);

/// Written as a person would, `(j - 1)*n + i`, and computed in `type`.
ir::Expr to_expr(const Polynomial& p, ir::Type type);
/// `p >= 0`, with the negative terms on the other side: `i <= n - 2`. `subject`, if any, stands on the left.
ir::Expr is_nonnegative(const Polynomial& p, ir::Type type, const ir::Var& subject = nullptr);
/// The signed type in which a subscript or a bound is computed.
ir::Type index_type(const ir::Expr& expr);
/// Puts each subscript of an expression in normal form.
ir::Expr tidy_subscripts(const ir::Expr& expr);

} // namespace ebbtide::analysis
