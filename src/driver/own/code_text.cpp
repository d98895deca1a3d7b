#include "driver/own/code_text.h"

#include "driver/words.h"

#include <algorithm>
#include <cctype>

namespace ebbtide::driver {
namespace {

constexpr std::size_t none = std::string::npos;
/// What stands in for a character of a comment or a continuation mark, and for one in a string.
constexpr char remark = '\1', quoted = '\2';
constexpr const char* layout = " \t\r\n\1";

bool is_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::size_t line_start(const std::string& text, std::size_t at) {
    return at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
}

std::size_t line_end(const std::string& text, std::size_t at) {
    return std::min(text.find('\n', at), text.size());
}

void blank(std::string& text, std::size_t begin, std::size_t end, char filler) {
    text.replace(begin, end - begin, end - begin, filler);
}

std::string outline_c(std::string text) {
    for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
        end = at + 1;
        if (text.compare(at, 2, "//") == 0) {
            blank(text, at, end = line_end(text, at), remark);
        } else if (text.compare(at, 2, "/*") == 0) {
            const std::size_t close = text.find("*/", at + 2);
            blank(text, at, end = close == none ? text.size() : close + 2, remark);
        } else if (text[at] == '"' || (text[at] == '\'' && (at == 0 || !is_digit(text[at - 1])))) {
            while (end < text.size() && text[end] != text[at] && text[end] != '\n')
                end += text[end] == '\\' ? 2 : 1;
            blank(text, at, end = std::min(end + 1, line_end(text, std::min(end, text.size()))), quoted);
        }
    }
    return text;
}

/// The line ends within a statement count as comments.
std::string outline_fortran(std::string text, bool is_fixed) {
    char quote = 0;
    std::size_t code_end = none; // Of the last line that had code.
    bool goes_on = false;
    for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = line_end(text, start);
        std::size_t at = text.find_first_not_of(" \t\r", start);
        if (at >= end) continue;
        const bool has_mark = is_fixed && at == start + 5 && text[at] != '0';
        if ((text[at] == '!' && !has_mark) ||
            (is_fixed && at == start && std::string_view("cC*").find(text[at]) != none)) {
            blank(text, at, end, remark);
            continue;
        }
        if (code_end != none && (has_mark || goes_on))
            blank(text, code_end, at += has_mark || text[at] == '&' ? 1 : 0, remark);
        else
            quote = 0;
        std::size_t last = none;
        goes_on = false;
        for (; at < end; ++at) {
            const char c = text[at];
            if (quote == 0 && c == '!') {
                blank(text, at, end, remark);
                break;
            }
            if (std::isspace(static_cast<unsigned char>(c)) == 0) {
                last = at;
                goes_on = c == '&' && !is_fixed;
            }
            const bool is_quote = quote == 0 ? c == '"' || c == '\'' : c == quote;
            if (quote != 0 || is_quote) text[at] = quoted;
            if (is_quote) quote = quote == 0 ? c : '\0';
        }
        code_end = goes_on ? last : end;
    }
    return lower_case(std::move(text));
}

/// Of the same length as `text`.
std::string outline(const std::string& text, Form form) {
    return form == Form::C ? outline_c(text) : outline_fortran(text, form == Form::FixedFortran);
}

/// The bracket that closes the one at `open`.
std::size_t closing(const std::string& code, std::size_t open) {
    const char opening = code[open], closer = opening == '(' ? ')' : '}';
    for (std::size_t depth = 0; open < code.size(); ++open) {
        depth += code[open] == opening ? 1 : 0;
        if (code[open] == closer && --depth == 0) return open;
    }
    return none;
}

/// The first identifier from `at` on, after which `at` then stands.
std::string next_word(const std::string& code, std::size_t& at) {
    while (at < code.size() && !is_letter(code[at])) ++at;
    const std::size_t start = at;
    while (at < code.size() && is_letter(code[at])) ++at;
    return code.substr(start, at - start);
}

/// Goes up from the start of a line over the lines that pass `test`.
std::size_t above(const std::string& code, std::size_t begin, bool (*test)(const std::string& line)) {
    while (begin > 0) {
        const std::size_t start = line_start(code, begin - 1);
        const std::string line = trimmed(std::string_view(code).substr(start, begin - start));
        if (line.empty() || !test(line)) break;
        begin = start;
    }
    return begin;
}

bool is_comment(const std::string& line) { return line.find_first_not_of(layout) == none; }
bool may_precede_name(const std::string& line) { return line.find_first_of("#;{}") == none; }

std::vector<Definition> definitions_in_c(const std::string& code,
                                         const std::function<bool(const std::string&)>& is_wanted) {
    std::vector<Definition> found;
    for (std::size_t at = 0; at < code.size();) {
        const std::string name = next_word(code, at);
        const std::size_t open = code.find_first_not_of(layout, at);
        if (open == none || code[open] != '(' || !is_wanted(name)) continue;
        const std::size_t close = closing(code, open);
        const std::size_t body = close == none ? none : code.find_first_not_of(layout, close + 1);
        const std::size_t end = body == none || code[body] != '{' ? none : closing(code, body);
        if (end == none) continue;
        Definition& definition =
            found.emplace_back(name, "", above(code, line_start(code, at), may_precede_name),
                               std::min(line_end(code, end) + 1, code.size()));
        std::size_t before = definition.begin == 0 ? 0 : line_start(code, definition.begin - 1);
        if (next_word(code, before) == "namespace") definition.scope = next_word(code, before);
        at = end;
    }
    return found;
}

/// Those outside brackets; none if it assigns or declares.
std::vector<std::string> outer_words(const std::string& statement) {
    std::string outside;
    int depth = 0;
    for (const char c : statement) {
        depth += c == '(' ? 1 : c == ')' ? -1 : 0;
        if (depth == 0 && (c == '=' || c == '#')) return {};
        outside += depth == 0 && is_letter(c) ? c : ' ';
    }
    std::vector<std::string> words = split(outside, " ");
    if (!words.empty() && is_digit(words[0][0])) words.erase(words.begin());
    if (!words.empty() && words[0].size() > 3 && words[0].starts_with("end")) {
        words[0].erase(0, 3);
        words.insert(words.begin(), "end");
    }
    return words;
}

bool is_kind_of_procedure(const std::string& word) { return word == "subroutine" || word == "function"; }

/// The name of the procedure that the statement begins, or nothing.
std::string procedure_begun(const std::vector<std::string>& words, bool in_interface) {
    if (words.size() == 3 && words[0] == "module" && words[1] == "procedure")
        return in_interface ? "" : words[2];
    const auto kind = std::ranges::find_if(words, is_kind_of_procedure);
    return words[0] == "end" || kind == words.end() || kind + 1 == words.end() ? "" : kind[1];
}

std::vector<Definition> definitions_in_fortran(const std::string& code,
                                               const std::function<bool(const std::string&)>& is_wanted) {
    std::vector<Definition> found;
    Definition open;
    int depth = 0; // Of procedures, from the wanted one inwards.
    bool in_interface = false;
    for (std::size_t start = 0, end = 0; start < code.size(); start = end + 1) {
        end = line_end(code, start);
        const std::vector<std::string> words = outer_words(code.substr(start, end - start));
        if (words.empty()) continue;
        const std::string& second = words[words.size() > 1 ? 1 : 0];
        if (words[0] == "interface" || second == "interface") {
            in_interface = words[0] != "end";
        } else if (const std::string name = procedure_begun(words, in_interface); !name.empty()) {
            if (depth == 0 && (in_interface || !is_wanted(name))) continue;
            if (depth++ > 0) continue;
            open.name = name;
            open.begin = above(code, start, is_comment);
        } else if (words[0] == "end" &&
                   (words.size() == 1 || is_kind_of_procedure(second) || second == "procedure")) {
            open.end = std::min(end + 1, code.size());
            if (depth == 1) found.push_back(open);
            depth = std::max(depth - 1, 0);
        } else if (words.size() == 2 && words[0] == "module") {
            open.scope = second;
        } else if (words.size() == 2 && words[0] == "submodule") {
            std::size_t at = code.find('(', start);
            open.scope = next_word(code, at);
        } else if (words[0] == "end" && second.ends_with("module")) {
            open.scope.clear();
        }
    }
    return found;
}

} // namespace

std::vector<Definition> find_definitions(const std::string& text, Form form,
                                         const std::function<bool(const std::string&)>& is_wanted) {
    return (form == Form::C ? definitions_in_c : definitions_in_fortran)(outline(text, form), is_wanted);
}

std::string code_of(const std::string& text, Form form) {
    const std::string masked = without_line_numbers(text);
    const std::string marked = outline(masked, form);
    std::string code;
    for (std::size_t at = 0; at < marked.size(); ++at) {
        if (marked[at] == '\n' && form != Form::C && !code.empty() && !code.ends_with(';')) code += ';';
        if (std::string_view(layout).find(marked[at]) == none)
            code += marked[at] == quoted ? masked[at] : marked[at];
    }
    return code;
}

std::string arguments_of(const std::string& text, Form form, const std::string& name) {
    const std::vector<Definition> found =
        find_definitions(text, form, [&](const std::string& word) { return word == name; });
    if (found.empty()) return "";
    const std::string code = code_of(text.substr(found[0].begin, found[0].end - found[0].begin), form);
    const std::size_t at = code.find(name + "(");
    if (at == none || at > code.find(';')) return "";
    const std::size_t open = at + name.size();
    return code.substr(open, closing(code, open) - open + 1);
}

std::set<std::string> names_in(const std::string& text, Form form) {
    const std::string code = outline(text, form);
    std::set<std::string> names;
    for (std::size_t at = 0; at < code.size();) names.insert(next_word(code, at));
    return names;
}

std::string without_line_numbers(const std::string& text) {
    std::string masked;
    for (std::size_t at = 0; at < text.size(); ++at) {
        masked += text[at];
        if (text[at] != ':') continue;
        std::size_t suffix = at;
        while (suffix > 0 && (is_letter(text[suffix - 1]) || text[suffix - 1] == '+')) --suffix;
        static const std::set<std::string> suffixes{"c",   "cc",  "cp",  "cpp", "cxx", "c++", "h",
                                                    "hh",  "hpp", "hxx", "inc", "f",   "for", "ftn",
                                                    "fpp", "f90", "f95", "f03", "f08"};
        if (suffix == 0 || text[suffix - 1] != '.' ||
            !suffixes.contains(lower_case(text.substr(suffix, at - suffix))))
            continue;
        // `c ? p.h:2` is code, and Ebbtide puts blanks round that colon.
        const std::size_t start = line_start(text, at);
        const std::string_view before = std::string_view(text).substr(start, at - start);
        if (before.find('?') != none && before.find('"') == none && before.find("//") == none) continue;
        while (at + 1 < text.size() && is_digit(text[at + 1])) ++at;
    }
    return masked;
}

std::vector<std::string> split_lines(const std::string& text) {
    std::vector<std::string> lines;
    for (std::size_t start = 0; start < text.size(); start += lines.back().size())
        lines.push_back(text.substr(start, line_end(text, start) + 1 - start));
    return lines;
}

std::string plain_text(const std::string& text) {
    const std::string plain =
        emit::replace_all(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0), "\r\n", "\n");
    return plain.ends_with('\n') ? plain : plain + '\n';
}

} // namespace ebbtide::driver
