#include "transform/rules/checkpoint_count.h"

#include "ir/build.h"
#include "ir/walk.h"
#include "transform/rules/names.h"

#include <charconv>
#include <fstream>

namespace ebbtide::transform {
using namespace ir;
using Words = std::vector<std::string>;
namespace {

/// Brackets and quotes hold a word together.
Words split_words(const std::string& text, std::string_view separators) {
    Words words(1);
    int depth = 0;
    bool is_quoted = false;
    for (const char c : text) {
        const bool separates = separators.find(c) != std::string_view::npos;
        if (!separates) depth += c == '(' ? 1 : c == ')' ? -1 : 0;
        if (c == '"')
            is_quoted = !is_quoted;
        else if (!separates || depth > 0 || is_quoted)
            words.back() += c;
        else if (!words.back().empty())
            words.emplace_back();
    }
    if (words.back().empty()) words.pop_back();
    return words;
}

std::int64_t count_in(const std::string& word) {
    std::int64_t count = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), count);
    return error == std::errc() && end == word.data() + word.size() && count > 0 ? count : 0;
}

/// Front ends fold constants away, so the value is looked up in the text.
std::int64_t constant_in_file(const std::string& path, const std::string& name, Language language) {
    const std::set<std::string> keywords{"define", "parameter", "const", "constexpr", "enum"};
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        const Words words = split_words(line, " \t\r#=:,;(){}!");
        bool declares = false;
        for (std::size_t k = 0; k + 1 < words.size(); ++k) {
            const bool goes_on = k + 2 < words.size() && words[k + 2].find_first_of("*+-") == 0;
            if (declares && is_spelt(name, words[k], language) && !goes_on && count_in(words[k + 1]) > 0)
                return count_in(words[k + 1]);
            declares |= keywords.contains(lower_case(words[k]));
        }
    }
    return 0;
}

} // namespace

Var count_variable(const Routine& routine, const std::string& name) {
    for (const Var& var : variables_of(routine))
        if (var->scope != Scope::Local && is_integer(var->type) && !is_array(var) && !var->owner &&
            !var->is_optional && is_spelt(name, var->name, routine.language))
            return var;
    return nullptr;
}

bool read_checkpoint_count(const Directive& directive, const Routine& routine, Reversal& reversal) {
    const Words words = split_words(directive.arguments, " \t\r,");
    if (words.empty()) return false;
    // STEPS may be a sum with blanks in it.
    const std::string& word = words.size() >= 3 ? words[words.size() - 2] : words.back();
    reversal.checkpoints = count_in(word);
    if (reversal.checkpoints == 0 && count_variable(routine, word))
        reversal.checkpoints_name = word;
    else if (reversal.checkpoints == 0)
        reversal.checkpoints = constant_in_file(*directive.position.file, word, routine.language);
    return reversal.checkpoints > 0 || !reversal.checkpoints_name.empty();
}

} // namespace ebbtide::transform
