#include "driver/compile/outline.h"

#include "driver/words.h"

#include <algorithm>
#include <cctype>

namespace ebbtide::driver {
namespace {

constexpr std::size_t nowhere = std::string::npos;

bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '$'; }

std::string name_at(const std::string& text, std::size_t at) {
    std::size_t end = at;
    while (end < text.size() && is_in_name(text[end])) ++end;
    return end > at ? text.substr(at, end - at) : "";
}

/// Without comments, and outside strings without blanks and in lower case.
std::vector<std::string> statements_of(const std::string& text, bool fixed_form) {
    std::vector<std::string> statements(1);
    bool continues = false;
    char quote = 0;
    for (std::string line : split(text, "\r\n")) {
        std::size_t start = line.find_first_not_of(" \t");
        if (start == nowhere || line[0] == '#') continue;
        if (line.compare(start, 3, "!$ ") == 0) start += 3;
        if (fixed_form) {
            if (std::string_view("cC*").find(line[0]) != nowhere) continue;
            continues = start == 5 && line[5] != '0' && line.find('\t') > 5;
            if (continues) start = 6;
            if (line.size() == 80 && line[71] == ' ') line.resize(72); // A card's sequence number.
        }
        if (start >= line.size() || line[start] == '!') continue;
        if (!continues) {
            statements.emplace_back();
            quote = 0;
        }
        for (const char c : line.substr(start + (line[start] == '&' ? 1 : 0))) {
            if (!quote && c == '!') break;
            if (!quote && c == ';')
                statements.emplace_back();
            else if (quote)
                statements.back() += c;
            else if (c != ' ' && c != '\t')
                statements.back() += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
            if (quote ? c == quote : c == '\'' || c == '"') quote = quote ? '\0' : c;
        }
        continues = statements.back().ends_with('&');
        if (continues) statements.back().pop_back();
    }
    return statements;
}

/// The name that follows `keyword`, if that is all of the statement.
std::string named_by(const std::string& statement, const std::string& keyword) {
    if (!statement.starts_with(keyword)) return "";
    const std::string name = name_at(statement, keyword.size());
    return keyword.size() + name.size() == statement.size() ? name : "";
}

void add_use(const std::string& statement, Outline& outline) {
    if (statement.starts_with("use,intrinsic")) return;
    const std::size_t colons = statement.find("::");
    const std::size_t at = colons == nowhere ? 3 : colons + 2;
    const std::string name = name_at(statement, at);
    if (!name.empty() && (at + name.size() == statement.size() || statement[at + name.size()] == ','))
        outline.uses.insert(name);
}

void add_submodule(const std::string& statement, Outline& outline) {
    const std::vector<std::string> words = split(statement, "(:)");
    if (words.size() < 3 || statement.find('=') != nowhere) return;
    outline.modules.insert(words[1] + "@" + words.back());
    outline.uses.insert(words[1]);
    if (words.size() > 3) outline.uses.insert(words[1] + "@" + words[2]);
}

void add_procedure(const std::string& statement, Outline& outline) {
    if (statement.starts_with("end") || statement.starts_with("call")) return;
    for (const std::string keyword :
         {"subroutine", "function", "entry", "moduleprocedure", "name=\"", "name='"})
        if (const std::size_t at = statement.find(keyword); at != nowhere)
            outline.procedures.insert(lower_case(name_at(statement, at + keyword.size())));
}

} // namespace

void outline_fortran(const std::string& text, bool fixed_form, Outline& outline) {
    int interfaces = 0;
    for (const std::string& statement : statements_of(text, fixed_form)) {
        if (statement.starts_with("use")) add_use(statement, outline);
        if (statement.starts_with("submodule(")) add_submodule(statement, outline);
        if ((statement.starts_with("include'") || statement.starts_with("include\"")) && statement.size() > 9)
            outline.includes.push_back(statement.substr(8, statement.size() - 9));
        const bool assigns = statement.find('=') != nowhere && !statement.ends_with("=)");
        if (!assigns && (statement.starts_with("interface") || statement == "abstractinterface"))
            ++interfaces;
        if (!assigns && statement.starts_with("endinterface")) interfaces = std::max(interfaces - 1, 0);
        if (interfaces > 0) continue;
        if (const std::string name = named_by(statement, "module"); !name.empty())
            outline.modules.insert(name);
        outline.has_main |= !named_by(statement, "program").empty();
        outline.acts_unasked |= !assigns && statement.starts_with("blockdata");
        add_procedure(statement, outline);
    }
}

Outline outline_c(const std::string& text) {
    Outline outline;
    for (std::size_t at = 0; (at = find_word(text, "main", at)) != nowhere; ++at) {
        const std::size_t next = text.find_first_not_of(" \t\r\n", at + 4);
        outline.has_main |= next != nowhere && text[next] == '(';
    }
    outline.acts_unasked = text.find("((constructor") != nowhere || text.find("gnu::constructor") != nowhere;
    return outline;
}

std::size_t find_word(const std::string& text, const std::string& word, std::size_t from) {
    for (std::size_t at = from; (at = text.find(word, at)) != nowhere; ++at)
        if ((at == 0 || !is_in_name(text[at - 1])) && !is_in_name(text[at + word.size()])) return at;
    return nowhere;
}

} // namespace ebbtide::driver
