#include "transform/rules/conditionals.h"

#include <algorithm>
#include <cctype>
#include <fstream>

namespace ebbtide::transform {
using Words = std::vector<std::string>;
namespace {

Truth opposite(Truth truth) { return static_cast<Truth>(2 - static_cast<int>(truth)); }

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// What follows the `#` of a preprocessor's line, up to any comment.
Words tokens_of(const std::string& line) {
    const std::size_t hash = line.find_first_not_of(" \t");
    if (hash == std::string::npos || line[hash] != '#') return {};
    const std::size_t end = std::min({line.find("//"), line.find("/*"), line.size()});
    Words tokens;
    for (std::size_t k = hash + 1; k < end; ++k) {
        const char c = line[k], before = line[k - 1];
        if (is_in_word(c) ? is_in_word(before) : c == before && (c == '&' || c == '|'))
            tokens.back() += c;
        else if (std::isspace(static_cast<unsigned char>(c)) == 0)
            tokens.emplace_back(1, c);
    }
    return tokens;
}

/// Knows which macros are defined, but not their values.
class Condition {
public:
    Condition(const Words& tokens, const std::set<std::string>& names, const std::set<std::string>& changing)
        : tokens_(tokens), names_(names), changing_(changing) {}

    Truth evaluate() {
        const std::string keyword = next();
        const Truth truth = keyword == "else"           ? Truth::Yes
                            : keyword.ends_with("ndef") ? opposite(is_defined(next()))
                            : keyword.ends_with("def")  ? is_defined(next())
                                                        : disjunction();
        return at_ == tokens_.size() || keyword == "else" ? truth : Truth::Perhaps;
    }

private:
    std::string next() { return at_++ < tokens_.size() ? tokens_[at_ - 1] : ""; }

    bool accept(const std::string& token) {
        if (at_ >= tokens_.size() || tokens_[at_] != token) return false;
        ++at_;
        return true;
    }

    Truth is_defined(const std::string& name) const {
        // The compiler's own macros are not among the names.
        if (name.starts_with('_') || changing_.contains(name)) return Truth::Perhaps;
        return names_.contains(name) ? Truth::Yes : Truth::No;
    }

    Truth disjunction() {
        Truth truth = conjunction();
        while (accept("||")) truth = std::max(truth, conjunction());
        return truth;
    }

    Truth conjunction() {
        Truth truth = operand();
        while (accept("&&")) truth = std::min(truth, operand());
        return truth;
    }

    Truth operand() {
        if (accept("!")) return opposite(operand());
        const bool asks = accept("defined"), opens = accept("(");
        if (asks || opens) {
            const Truth truth = asks ? is_defined(next()) : disjunction();
            return !opens || accept(")") ? truth : Truth::Perhaps;
        }
        const std::string word = next();
        if (word == "0" || word == "1") return word == "1" ? Truth::Yes : Truth::No;
        const bool is_name = !word.empty() && std::isalpha(static_cast<unsigned char>(word[0])) != 0;
        return is_name && word != "true" ? std::min(is_defined(word), Truth::Perhaps) : Truth::Perhaps;
    }

    const Words& tokens_;
    const std::set<std::string>& names_;
    const std::set<std::string>& changing_; ///< The macros that this file defines or removes.
    std::size_t at_ = 0;
};

} // namespace

std::vector<Arm> arms_around(const std::string& path, int line, const std::set<std::string>& names) {
    std::vector<Words> lines;
    std::set<std::string> changing;
    std::ifstream file(path);
    for (std::string text; std::getline(file, text);) {
        const Words& tokens = lines.emplace_back(tokens_of(text));
        if (tokens.size() > 1 && (tokens[0] == "define" || tokens[0] == "undef")) changing.insert(tokens[1]);
    }
    std::vector<Arm> arms;
    std::vector<Truth> has_earlier_arm;
    for (int number = 1; const Words& tokens : lines) {
        const int here = number++;
        if (here >= line) break;
        const std::string keyword = tokens.empty() ? "" : tokens[0];
        if (keyword.starts_with("if")) {
            arms.emplace_back();
            has_earlier_arm.push_back(Truth::No);
        }
        if (arms.empty()) continue;
        if (keyword == "endif") {
            arms.pop_back();
            has_earlier_arm.pop_back();
        } else if (keyword.starts_with("if") || keyword.starts_with("el")) {
            const Truth holds = Condition(tokens, names, changing).evaluate();
            arms.back() = {here, std::min(holds, opposite(has_earlier_arm.back()))};
            has_earlier_arm.back() = std::max(has_earlier_arm.back(), holds);
        }
    }
    return arms;
}

} // namespace ebbtide::transform
