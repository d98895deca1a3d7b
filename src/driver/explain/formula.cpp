#include "driver/explain/formula.h"

#include "driver/explain/spelling.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ebbtide::driver::explain {
using namespace ir;
using analysis::Polynomial;
namespace {

void reduce(Term& term) {
    const std::int64_t common = std::gcd(term.numerator, term.denominator);
    term.numerator /= common;
    term.denominator /= common;
}

void multiply(Term& term, Polynomial factor) {
    if (factor == 0) {
        term.numerator = 0;
        return;
    }
    for (const Expr& atom : atoms_of(factor))
        for (auto parts = factor_out(factor, atom); parts.rest == 0; parts = factor_out(factor, atom)) {
            term.factors.emplace_back().terms[{atom}] = 1;
            factor = parts.coefficient;
        }
    std::int64_t content = 0;
    for (const auto& [monomial, coefficient] : factor.terms) content = std::gcd(content, coefficient);
    if (degree(factor) == 0) content = constant_term(factor);
    if (std::int64_t product = 0; !__builtin_mul_overflow(term.numerator, content, &product)) {
        term.numerator = product;
        for (auto& [monomial, coefficient] : factor.terms) coefficient /= content;
    }
    if (factor != 1) term.factors.push_back(std::move(factor));
    reduce(term);
}

void add_term(Formula& formula, Term term) {
    const auto like = std::ranges::find_if(formula.terms, [&](const Term& other) {
        return std::ranges::is_permutation(other.factors, term.factors);
    });
    if (like != formula.terms.end()) {
        like->numerator = like->numerator * term.denominator + term.numerator * like->denominator;
        like->denominator *= term.denominator;
        reduce(*like);
    } else {
        formula.terms.push_back(std::move(term));
    }
    std::erase_if(formula.terms, [](const Term& each) { return each.numerator == 0; });
}

Polynomial with_value(const Polynomial& p, const Var& var, const Polynomial& value) {
    return Polynomial(
        analysis::tidy_subscripts(substitute(to_expr(p, Type::I64), {{var, to_expr(value, var->type)}})));
}

bool has_node(const Polynomial& p, const std::function<bool(const Expr&)>& test) {
    return std::ranges::any_of(atoms_of(p), [&](const Expr& atom) { return any_node(atom, test); });
}

/// Twelve times the mean of `p` over the iterations, if it is at most a cubic in the index.
std::optional<Polynomial> twelve_means(const Polynomial& p, const Iterations& loop) {
    const Var counter = temporary("k", loop.index->type);
    Polynomial rest = with_value(p, loop.index, loop.first + loop.step * Polynomial(load(counter)));
    const Polynomial& n = loop.count;
    Polynomial mean;
    for (const Polynomial& of_power :
         {Polynomial(12), 6 * (n - 1), 2 * (n - 1) * (2 * n - 1), 3 * n * (n - 1) * (n - 1)}) {
        analysis::Factored parts = factor_out(rest, load(counter));
        if (mentions(parts.rest, counter)) return std::nullopt;
        mean = mean + parts.rest * of_power;
        rest = std::move(parts.coefficient);
    }
    return rest == 0 ? std::optional(mean) : std::nullopt;
}

/// The sum of differences such as `start[i + 1] - start[i]`.
std::optional<Polynomial> telescoped(const Polynomial& p, const Iterations& loop) {
    if (loop.step != 1) return std::nullopt;
    const Polynomial index(load(loop.index));
    for (const Expr& atom : atoms_of(p)) {
        const auto at = [&](const Polynomial& value) {
            return with_value(Polynomial(atom), loop.index, value);
        };
        const Polynomial rest = with_value(p, loop.index, index) - (at(index + 1) - at(index));
        if (!mentions(rest, loop.index))
            return at(loop.first + loop.count) - at(loop.first) + rest * loop.count;
    }
    return std::nullopt;
}

Term summed(const Term& each, const Iterations& loop) {
    Term sum{each.numerator, each.denominator};
    Polynomial moving = 1;
    for (const Polynomial& factor : each.factors) {
        if (has_node(factor, loop.varies) || (loop.index && mentions(factor, loop.index)))
            moving = moving * factor;
        else
            sum.factors.push_back(factor);
    }
    const bool follows_index = moving != 1 && !has_node(moving, loop.varies);
    if (moving == 1) {
        multiply(sum, loop.count);
    } else if (const auto mean = follows_index ? twelve_means(moving, loop) : std::nullopt) {
        sum.denominator *= 12;
        multiply(sum, loop.count);
        multiply(sum, *mean);
    } else {
        const auto ends = follows_index ? telescoped(moving, loop) : std::nullopt;
        multiply(sum, ends ? *ends : Polynomial(loop.name_sum(moving)));
    }
    return sum;
}

/// `ubound - lbound + 1` becomes `size`.
Polynomial with_sizes(const Polynomial& p) {
    return Polynomial(rewrite(to_expr(p, Type::I64), [](const Expr& node) {
        if (node->op != Op::UpperBound) return node;
        const int dimension = static_cast<int>(node->integer);
        const Expr size =
            source_text({"size($0, " + std::to_string(std::ssize(node->var->shape) - dimension) + ")"},
                        node->type, {address(node->var)});
        return add(add(size, convert(lower_bound(node->var, dimension, node->operands), node->type)), -1);
    }));
}

} // namespace

void Formula::add(const Formula& more) {
    if (more.terms.empty()) return;
    for (const Term& term : more.terms) add_term(*this, term);
    for (const Polynomial& condition : more.conditions) require(condition);
    loosen(more.accuracy);
}

void Formula::multiply(const Polynomial& factor) {
    for (Term& term : std::exchange(terms, {})) {
        explain::multiply(term, factor);
        add_term(*this, std::move(term));
    }
}

void Formula::require(const Polynomial& nonnegative) {
    if (const auto value = constant_value(nonnegative))
        return loosen(*value < 0 ? Accuracy::About : Accuracy::Exact);
    for (Polynomial& known : conditions)
        if (const auto slack = constant_value(nonnegative - known)) {
            if (*slack < 0) known = nonnegative;
            return;
        }
    conditions.push_back(nonnegative);
}

Formula constant_formula(std::int64_t value) { return value == 0 ? Formula{} : Formula{{{value}}}; }

Formula mapped(const Formula& formula, const std::function<Polynomial(const Polynomial&)>& replace) {
    Formula result{.accuracy = formula.accuracy};
    for (const Term& term : formula.terms) {
        Term changed{term.numerator, term.denominator};
        for (const Polynomial& factor : term.factors) multiply(changed, replace(factor));
        add_term(result, std::move(changed));
    }
    for (const Polynomial& condition : formula.conditions) result.require(replace(condition));
    return result;
}

VarSet variables_in(const Formula& formula) {
    VarSet found;
    const auto note = [&](const Expr& node) {
        if (node->var) found.insert(node->var);
        return false;
    };
    for (const Term& term : formula.terms)
        for (const Polynomial& factor : term.factors) has_node(factor, note);
    for (const Polynomial& condition : formula.conditions) has_node(condition, note);
    return found;
}

Formula summed(const Formula& each, const Iterations& loop) {
    Formula sum{.accuracy = each.accuracy};
    for (const Term& term : each.terms) add_term(sum, summed(term, loop));
    sum.require(loop.count);
    for (const Polynomial& condition : each.conditions) {
        // What holds at both ends holds between them. Counts that come from data are taken to be no less than
        // 0.
        if (has_node(condition, loop.varies) || (loop.index && !linear_in(condition, loop.index))) continue;
        for (const Polynomial& end : {loop.first, loop.first + loop.step * (loop.count - 1)})
            sum.require(loop.index ? with_value(condition, loop.index, end) : condition);
    }
    return sum;
}

std::string to_text(const Polynomial& p, Language language) {
    return spelled(to_expr(with_sizes(p), Type::I64), language);
}

std::string to_text(const Formula& formula, Language language) {
    std::vector<Term> terms = mapped(formula, with_sizes).terms;
    std::ranges::stable_sort(terms, std::greater{}, [](const Term& term) {
        std::size_t all = 0;
        for (const Polynomial& factor : term.factors) all += degree(factor);
        return all;
    });
    std::string text;
    for (const Term& term : terms) {
        std::vector<std::string> words;
        if (std::abs(term.numerator) != 1 || term.factors.empty())
            words.push_back(std::to_string(std::abs(term.numerator)));
        std::map<std::string, int> powers;
        for (const Polynomial& factor : term.factors) {
            const std::string word = spelled(to_expr(factor, Type::I64), language);
            ++powers[factor.terms.size() > 1 ? "(" + word + ")" : word];
        }
        for (const auto& [word, power] : powers)
            words.push_back(word + (power > 1 ? "**" + std::to_string(power) : ""));
        text += term.numerator < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
        text += joined(words, "*") + (term.denominator == 1 ? "" : "/" + std::to_string(term.denominator));
    }
    return text.empty() ? "0" : text;
}

std::string condition_text(const Polynomial& nonnegative, Language language) {
    return spelled(is_nonnegative(with_sizes(nonnegative), Type::I64), language);
}

} // namespace ebbtide::driver::explain
