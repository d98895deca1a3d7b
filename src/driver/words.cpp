#include "driver/words.h"

#include "ir/nearest_name.h"

#include <algorithm>
#include <cctype>
#include <cstdio>

namespace ebbtide::driver {

std::string lower_case(std::string text) {
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return text;
}

std::string trimmed(std::string_view text) {
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    if (first == std::string_view::npos) return {};
    return std::string(text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1));
}

std::string joined(const std::vector<std::string>& words, const std::string& separator) {
    std::string text;
    for (const std::string& word : words) text += (&word == words.data() ? "" : separator) + word;
    return text;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
    std::vector<std::string> words;
    for (std::size_t first = 0; (first = text.find_first_not_of(separators, first)) != std::string::npos;) {
        words.emplace_back(text.substr(first, text.find_first_of(separators, first) - first));
        first += words.back().size();
    }
    return words;
}

std::optional<std::vector<std::string>> shell_words(std::string_view text) {
    std::vector<std::string> words;
    bool in_word = false;
    char quote = 0;
    for (std::size_t k = 0; k < text.size(); ++k) {
        char letter = text[k];
        const char next = k + 1 < text.size() ? text[k + 1] : '\0';
        const bool escapes = letter == '\\' && next != 0 && quote != '\'' &&
                             (quote == 0 || std::string_view("\"\\$`\n").find(next) != std::string::npos);
        if (escapes) {
            letter = text[++k];
            if (letter == '\n') continue;
        } else if (quote == 0 && std::isspace(static_cast<unsigned char>(letter))) {
            in_word = false;
            continue;
        }
        if (!in_word) words.emplace_back();
        in_word = true;
        if (!escapes && quote != 0 && letter == quote)
            quote = 0;
        else if (!escapes && quote == 0 && (letter == '"' || letter == '\''))
            quote = letter;
        else
            words.back() += letter;
    }
    if (quote != 0) return std::nullopt;
    return words;
}

std::string dotted_path(std::string_view path) {
    std::string dotted = trimmed(path);
    for (std::size_t at = 0; (at = dotted.find("->")) != std::string::npos;) dotted.replace(at, 2, ".");
    return dotted;
}

std::string counted(std::size_t count, const std::string& noun) {
    return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

std::string formatted(const char* format, double value) {
    char text[64];
    std::snprintf(text, sizeof text, format, value);
    return text;
}

std::string nearest_name(const std::string& name, const std::vector<std::string>& candidates) {
    return ir::nearest_name(name, candidates);
}

std::string suggestion(const std::string& name, std::vector<std::string> candidates,
                       const std::string& introduction) {
    constexpr std::size_t longest_list = 24;
    const std::string nearest = nearest_name(name, candidates);
    if (candidates.size() > longest_list) {
        const std::size_t more = candidates.size() - longest_list;
        candidates.resize(longest_list);
        candidates.push_back("and " + std::to_string(more) + " more");
    }
    return "did you mean " + in_quotes(nearest) + "? " + introduction + " " + joined(candidates);
}

} // namespace ebbtide::driver
