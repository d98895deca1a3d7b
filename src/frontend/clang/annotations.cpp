#include "frontend/clang/annotations.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <set>

namespace ebbtide::frontend::c {
namespace {

constexpr std::size_t none = std::string_view::npos;

std::string_view trimmed(std::string_view line) {
    const std::size_t first = line.find_first_not_of(" \t\r\n");
    return first == none ? "" : line.substr(first, line.find_last_not_of(" \t\r\n") + 1 - first);
}

std::size_t start_of_line(std::string_view text, std::size_t offset) {
    return offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
}

bool is_pragma(std::string_view line) {
    return line.starts_with('#') && trimmed(line.substr(1)).starts_with("pragma");
}

/// The pragmas and comments between `offset` and the code before it, nearest first.
std::vector<std::string_view> notes_above(std::string_view text, std::size_t offset) {
    std::vector<std::string_view> notes;
    std::size_t end = start_of_line(text, offset);
    if (!trimmed(text.substr(end, offset - end)).empty()) return notes;
    while (end > 0) {
        std::size_t start = start_of_line(text, end - 1);
        while (start > 0) {
            const std::size_t earlier = start_of_line(text, start - 1);
            if (!trimmed(text.substr(earlier, start - earlier)).ends_with('\\')) break;
            start = earlier;
        }
        std::string_view line = trimmed(text.substr(start, end - start));
        if (const std::size_t opening =
                line.ends_with("*/") && !is_pragma(line) ? text.rfind("/*", end - 1) : none;
            opening != none) {
            start = start_of_line(text, opening);
            line = trimmed(text.substr(start, end - start));
        }
        if (!line.empty() && !is_pragma(line) && !line.starts_with("//") && !line.starts_with("/*")) break;
        notes.push_back(line);
        end = start;
    }
    return notes;
}

/// Words, numbers and single signs.
std::vector<std::string> tokens_of(std::string_view line) {
    line = line.substr(0, std::min(line.find("//"), line.find("/*")));
    std::vector<std::string> tokens;
    bool in_word = false;
    for (const char letter : line) {
        const auto code = static_cast<unsigned char>(letter);
        const bool is_word = std::isalnum(code) != 0 || letter == '_';
        if (is_word && in_word)
            tokens.back() += letter;
        else if (std::isspace(code) == 0 && letter != '\\')
            tokens.emplace_back(1, letter);
        in_word = is_word;
    }
    return tokens;
}

AccClause read_clause(const std::vector<std::string>& tokens, std::size_t& at) {
    AccClause clause{.name = tokens[at++]};
    if (at == tokens.size() || tokens[at] != "(") return clause;
    for (int depth = 0; at < tokens.size();) {
        const std::string& token = tokens[at++];
        if (token == "(" || token == "[") {
            ++depth;
        } else if (token == ")" || token == "]") {
            if (--depth == 0) break;
        } else if (depth == 1 && token == ":") {
            clause.variables.clear(); // That was a reduction's operator.
        } else if (depth == 1 && clause.name == "collapse") {
            clause.count = std::strtol(token.c_str(), nullptr, 10);
        } else if (depth == 1 && token != ",") {
            clause.variables.push_back(token);
        }
    }
    return clause;
}

bool is_mark(std::string_view note) {
    std::string upper(note);
    for (char& letter : upper) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    const std::size_t at = upper.find("DO-NOT-DIFF");
    const std::string_view before = at == none ? "" : trimmed(std::string_view(upper).substr(0, at));
    return before.ends_with("$AD") || (is_pragma(note) && before.ends_with("AD"));
}

} // namespace

std::vector<AccDirective> acc_directives(std::string_view text, std::size_t offset) {
    static const std::set<std::string> constructs{"parallel", "kernels", "loop", "atomic"};
    static const std::set<std::string> meaningful{"independent", "seq",          "auto",     "collapse",
                                                  "private",     "firstprivate", "reduction"};
    std::vector<AccDirective> directives;
    for (const std::string_view note : notes_above(text, offset)) {
        if (!is_pragma(note)) continue;
        const std::vector<std::string> tokens = tokens_of(note);
        if (tokens.size() < 4 || tokens[2] != "acc" || !constructs.contains(tokens[3])) continue;
        AccDirective& directive = directives.emplace_back(AccDirective{.name = "acc"});
        std::size_t at = 3;
        while (at < tokens.size() && constructs.contains(tokens[at])) directive.name += " " + tokens[at++];
        while (at < tokens.size())
            if (AccClause clause = read_clause(tokens, at); meaningful.contains(clause.name))
                directive.clauses.push_back(std::move(clause));
    }
    return directives;
}

bool is_marked_above(std::string_view text, std::size_t offset) {
    return std::ranges::any_of(notes_above(text, start_of_line(text, offset)), is_mark);
}

bool is_marked_after(std::string_view text, std::size_t offset) {
    return is_mark(text.substr(offset, text.find('\n', offset) - offset));
}

} // namespace ebbtide::frontend::c
