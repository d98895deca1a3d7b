#include "frontend/fortran/survey.h"

#include <algorithm>
#include <functional>

namespace ebbtide::frontend::fortran {
namespace {

const std::map<std::string_view, std::string_view>& gnu_intrinsics() {
    static const std::map<std::string_view, std::string_view> names = {{"algama", "log_gamma"},
                                                                       {"dlgama", "log_gamma"},
                                                                       {"lgamma", "log_gamma"},
                                                                       {"dgamma", "gamma"},
                                                                       {"besj0", "bessel_j0"},
                                                                       {"besj1", "bessel_j1"},
                                                                       {"besjn", "bessel_jn"},
                                                                       {"besy0", "bessel_y0"},
                                                                       {"besy1", "bessel_y1"},
                                                                       {"besyn", "bessel_yn"},
                                                                       {"dbesj0", "bessel_j0"},
                                                                       {"dbesj1", "bessel_j1"},
                                                                       {"dbesjn", "bessel_jn"},
                                                                       {"dbesy0", "bessel_y0"},
                                                                       {"dbesy1", "bessel_y1"},
                                                                       {"dbesyn", "bessel_yn"},
                                                                       {"dacosh", "acosh"},
                                                                       {"dasinh", "asinh"},
                                                                       {"datanh", "atanh"},
                                                                       {"dcosd", "cosd"},
                                                                       {"dsind", "sind"},
                                                                       {"dtand", "tand"},
                                                                       {"dacosd", "acosd"},
                                                                       {"dasind", "asind"},
                                                                       {"datand", "atand"},
                                                                       {"datan2d", "atan2d"},
                                                                       {"derfc", "erfc"},
                                                                       {"lnblnk", "len_trim"},
                                                                       {"zexp", "exp"},
                                                                       {"cdexp", "exp"},
                                                                       {"zlog", "log"},
                                                                       {"cdlog", "log"},
                                                                       {"zsin", "sin"},
                                                                       {"cdsin", "sin"},
                                                                       {"zcos", "cos"},
                                                                       {"cdcos", "cos"},
                                                                       {"zsqrt", "sqrt"},
                                                                       {"cdsqrt", "sqrt"},
                                                                       {"realpart", "real"},
                                                                       {"imagpart", "aimag"},
                                                                       {"iargc", "command_argument_count"}};
    return names;
}

bool is_watched(std::string_view word) {
    static const auto names = [] {
        std::unordered_set<std::string_view> both;
        for (const auto& [gnu, standard] : gnu_intrinsics()) both.insert({gnu, standard});
        both.erase("real"); // Also a keyword.
        return both;
    }();
    return names.contains(word);
}

bool is_letter(char character) { return character >= 'a' && character <= 'z'; }
bool is_in_name(char character) {
    return is_letter(character) || (character >= '0' && character <= '9') || character == '_';
}

/// Removes `word` from the front of `text` if it is there, after any blanks.
bool skip(std::string_view& text, std::string_view word) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    if (!text.starts_with(word)) return false;
    text.remove_prefix(word.size());
    return true;
}

/// The name that `text` starts with, if only the end of the statement or a comma follows it.
std::string leading_name(std::string_view text) {
    skip(text, "");
    const std::string name(text.begin(), std::ranges::find_if_not(text, is_in_name));
    text.remove_prefix(name.size());
    return skip(text, ",") || text.empty() ? name : "";
}

void for_each_statement(std::string_view text, const std::function<void(std::string_view)>& visit) {
    const char* start = text.data();
    for (const char* next = start; next != text.data() + text.size(); ++next) {
        if (*next != '\n' && *next != ';') continue;
        visit({start, next});
        start = next + 1;
    }
}

/// `visit` is told whether the word stands where only a function or an array can be referred to.
void for_each_word(std::string_view statement, const std::function<void(std::string_view, bool)>& visit) {
    int depth = 0;
    bool is_executable = statement.find("print") != std::string_view::npos ||
                         statement.find("write") != std::string_view::npos;
    const bool declares = statement.find("::") != std::string_view::npos;
    const char* const end = statement.data() + statement.size();
    for (const char* next = statement.data(); next != end;) {
        const char* const start = next++;
        if (*start == '\'' || *start == '"') {
            while (next != end && *next != *start) ++next;
            if (next != end) ++next;
        } else if (is_letter(*start)) {
            while (next != end && is_in_name(*next)) ++next;
            const char* after = next;
            while (after != end && *after == ' ') ++after;
            visit({start, next},
                  after != end && *after == '(' && (depth > 0 || (is_executable && !declares)));
        }
        depth += *start == '(' ? 1 : *start == ')' ? -1 : 0;
        is_executable = is_executable || (*start == '=' && depth == 0);
    }
}

} // namespace

void Survey::add(std::string_view text, bool fixed_form) {
    const std::size_t file = used_modules.size();
    used_modules.emplace_back();
    const auto add_word = [&](std::string_view word, bool is_called) {
        words.insert(word);
        if (!is_called && is_watched(word)) declared.insert(word);
    };
    for_each_statement(text, [&](std::string_view statement) {
        for_each_word(statement, [&](std::string_view word, bool is_called) {
            add_word(word, is_called);
            // Fixed form has lost its blanks, so a name may be the end of any word that starts with a
            // keyword.
            if (fixed_form && !is_called)
                for (std::size_t k = 2; k < word.size(); ++k) add_word(word.substr(k), false);
        });
        if (skip(statement, "module")) {
            modules.emplace(leading_name(statement), file);
        } else if (skip(statement, "submodule") && skip(statement, "(")) {
            const std::size_t close = std::min(statement.find(')'), statement.size());
            const std::string_view parents = statement.substr(0, close);
            used_modules.back().insert(leading_name(parents.substr(parents.find(':') + 1)));
            statement.remove_prefix(close);
            if (skip(statement, ")")) modules.emplace(leading_name(statement), file);
        } else if (skip(statement, "use")) {
            if (skip(statement, ",") && !skip(statement, "non_intrinsic")) return;
            skip(statement, "::");
            used_modules.back().insert(leading_name(statement));
        }
    });
}

std::set<std::string> Survey::missing_modules() const {
    std::set<std::string> missing;
    for (const std::set<std::string>& names : used_modules)
        for (const std::string& name : names)
            if (!name.empty() && !modules.contains(name)) missing.insert(name);
    return missing;
}

std::vector<std::size_t> Survey::compile_order() const {
    std::set<std::size_t> all;
    while (all.size() < used_modules.size()) all.insert(all.size());
    return compile_order(all);
}

std::vector<std::size_t> Survey::compile_order(const std::set<std::size_t>& wanted) const {
    std::vector<std::size_t> order;
    std::vector<bool> seen(used_modules.size());
    const std::function<void(std::size_t)> add_file = [&](std::size_t k) {
        if (seen[k]) return;
        seen[k] = true;
        for (const std::string& name : used_modules[k])
            if (!name.empty() && modules.contains(name)) add_file(modules.at(name));
        order.push_back(k);
    };
    std::ranges::for_each(wanted, add_file);
    return order;
}

std::map<std::string, std::string> Survey::standard_names(std::string_view text) const {
    std::map<std::string, std::string> renamed;
    for (const auto& [gnu, standard] : gnu_intrinsics())
        if (words.contains(gnu) && !declared.contains(gnu) && !declared.contains(standard) &&
            text.find(gnu) != std::string_view::npos)
            renamed.emplace(gnu, standard);
    return renamed;
}

} // namespace ebbtide::frontend::fortran
