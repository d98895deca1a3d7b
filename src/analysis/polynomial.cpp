#include "analysis/polynomial.h"

#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::analysis {
using namespace ir;
namespace {

// Larger expressions are hashes rather than subscripts. They stay atoms, so that nothing overflows here.
constexpr std::int64_t largest_coefficient = 1LL << 30;
constexpr std::size_t most_terms = 48;

bool is_index_type(Type type) { return is_integer(type) && bytes_of(type) >= 4; }

void add_term(Polynomial& p, const Monomial& monomial, std::int64_t coefficient) {
    const auto term = p.terms.try_emplace(monomial, 0).first;
    if (__builtin_add_overflow(term->second, coefficient, &term->second) || term->second == 0)
        p.terms.erase(term);
}

std::optional<Polynomial> expand(const Expr& expr) {
    if (expr->op == Op::Integer) return Polynomial(expr->integer);
    if (!is_index_type(expr->type)) return std::nullopt;
    const auto operand = [&](std::size_t k) { return Polynomial(expr->operands[k]); };
    switch (expr->op) {
    case Op::Convert: return is_integer(expr->operands[0]->type) ? std::optional(operand(0)) : std::nullopt;
    case Op::Neg: return -operand(0);
    case Op::Add: return operand(0) + operand(1);
    case Op::Sub: return operand(0) - operand(1);
    case Op::Mul: return operand(0) * operand(1);
    default: return std::nullopt;
    }
}

bool is_small(const Polynomial& p) {
    return p.terms.size() <= most_terms && std::ranges::all_of(p.terms, [](const auto& term) {
               return term.second <= largest_coefficient && term.second >= -largest_coefficient;
           });
}

/// The atom that is a factor of the most terms, if that is more than one.
Expr commonest_factor(const Polynomial& p) {
    Expr best;
    std::size_t most = 1;
    for (const Expr& atom : atoms_of(p)) {
        const std::size_t count = factor_out(p, atom).coefficient.terms.size();
        if (count > most) best = atom, most = count;
    }
    return best;
}

Expr add_terms(Expr sum, const Polynomial& p, Type type) {
    if (const Expr atom = commonest_factor(p)) {
        const auto [coefficient, rest] = factor_out(p, atom);
        return add_terms(add(sum, mul(to_expr(coefficient, type), convert(atom, type))), rest, type);
    }
    for (const bool positive : {true, false})
        for (const auto& [monomial, coefficient] : p.terms) {
            if (monomial.empty() || (coefficient > 0) != positive) continue;
            Expr product = integer(std::abs(coefficient), type);
            for (auto atom = monomial.rbegin(); atom != monomial.rend(); ++atom)
                product = mul(product, convert(*atom, type));
            sum = positive ? add(sum, product) : sub(sum, product);
        }
    return add(sum, integer(constant_term(p), type));
}

} // namespace

bool HighestDegreeFirst::operator()(const Monomial& a, const Monomial& b) const {
    if (a.size() != b.size()) return a.size() > b.size();
    return std::ranges::lexicographical_compare(a, b, ByStructure{});
}

Polynomial::Polynomial(std::int64_t constant) {
    if (constant != 0) terms[{}] = constant;
}

Polynomial::Polynomial(const Expr& expr) {
    if (auto expanded = expand(expr); expanded && is_small(*expanded))
        terms = std::move(expanded->terms);
    else
        terms[{expr}] = 1;
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
    for (const auto& [monomial, coefficient] : b.terms) add_term(a, monomial, coefficient);
    return a;
}

Polynomial operator-(Polynomial a, const Polynomial& b) {
    for (const auto& [monomial, coefficient] : b.terms) add_term(a, monomial, -coefficient);
    return a;
}

Polynomial operator-(const Polynomial& a) { return 0 - a; }

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
    Polynomial product;
    for (const auto& [left, x] : a.terms)
        for (const auto& [right, y] : b.terms) {
            Monomial monomial(left.size() + right.size());
            std::ranges::merge(left, right, monomial.begin(), ByStructure{});
            std::int64_t coefficient = 0;
            // A product too large to hold becomes an atom, about which nothing can be proved.
            if (__builtin_mul_overflow(x, y, &coefficient)) {
                monomial.push_back(load(temporary("overflow", Type::I64)));
                std::ranges::sort(monomial, ByStructure{});
                coefficient = 1;
            }
            add_term(product, monomial, coefficient);
        }
    return product;
}

bool operator==(const Polynomial& a, const Polynomial& b) {
    return std::ranges::equal(a.terms, b.terms, [](const auto& x, const auto& y) {
        return x.second == y.second && std::ranges::equal(x.first, y.first, same);
    });
}

std::optional<std::int64_t> constant_value(const Polynomial& p) {
    return degree(p) == 0 ? std::optional(constant_term(p)) : std::nullopt;
}

std::int64_t constant_term(const Polynomial& p) {
    return !p.terms.empty() && p.terms.rbegin()->first.empty() ? p.terms.rbegin()->second : 0;
}

std::size_t degree(const Polynomial& p) { return p.terms.empty() ? 0 : p.terms.begin()->first.size(); }

std::vector<Expr> atoms_of(const Polynomial& p) {
    std::set<Expr, ByStructure> atoms;
    for (const auto& term : p.terms) atoms.insert(term.first.begin(), term.first.end());
    return {atoms.begin(), atoms.end()};
}

bool mentions(const Polynomial& p, const Var& var) { return mentions(p, VarSet{var}); }

bool mentions(const Polynomial& p, const VarSet& variables) {
    for (const auto& term : p.terms)
        for (const Expr& atom : term.first)
            if (any_node(atom, [&](const Expr& node) { return node->var && variables.contains(node->var); }))
                return true;
    return false;
}

Factored factor_out(const Polynomial& p, const Expr& atom) {
    Factored parts;
    for (const auto& [monomial, coefficient] : p.terms) {
        Monomial others = monomial;
        const auto found = std::ranges::find_if(others, [&](const Expr& x) { return same(x, atom); });
        Polynomial& part = found == others.end() ? parts.rest : parts.coefficient;
        if (found != others.end()) others.erase(found);
        part.terms[std::move(others)] = coefficient;
    }
    return parts;
}

std::optional<Factored> linear_in(const Polynomial& p, const Var& var) {
    Factored parts = factor_out(p, load(var));
    if (mentions(parts.coefficient, var) || mentions(parts.rest, var)) return std::nullopt;
    return parts;
}

Expr to_expr(const Polynomial& p, Type type) { return add_terms(integer(0, type), p, type); }

Expr is_nonnegative(const Polynomial& p, Type type, const Var& subject) {
    if (const auto value = constant_value(p)) return boolean(*value >= 0);
    if (const auto parts = subject ? linear_in(p, subject) : std::nullopt) {
        if (parts->coefficient == 1)
            return apply(Op::GreaterEqual, {load(subject), to_expr(-parts->rest, type)});
        if (parts->coefficient == -1)
            return apply(Op::LessEqual, {load(subject), to_expr(parts->rest, type)});
    }
    Polynomial positive;
    for (const auto& term : p.terms)
        if (term.second > 0 && !term.first.empty()) positive.terms.insert(term);
    if (positive == 0)
        return apply(Op::LessEqual, {to_expr(constant_term(p) - p, type), integer(constant_term(p), type)});
    return apply(Op::GreaterEqual, {to_expr(positive, type), to_expr(positive - p, type)});
}

Type index_type(const Expr& expr) { return bytes_of(expr->type) == 8 ? Type::I64 : Type::I32; }

Expr tidy_subscripts(const Expr& expr) {
    return rewrite(expr, [](const Expr& node) {
        if (node->op != Op::Load || node->operands.empty()) return node;
        std::vector<Expr> subscripts;
        subscripts.reserve(node->operands.size());
        for (const Expr& subscript : node->operands)
            subscripts.push_back(subscript->type == Type::U32
                                     ? subscript // It may rely on wrapping.
                                     : to_expr(Polynomial(subscript), index_type(subscript)));
        return load(node->var, std::move(subscripts));
    });
}

} // namespace ebbtide::analysis
