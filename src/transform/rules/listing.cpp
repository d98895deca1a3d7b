#include "transform/rules/listing.h"

#include "transform/rules/names.h"

#include <algorithm>
#include <fstream>

namespace ebbtide::transform {

Listing::Listing(const std::string& path, ir::Language language) : is_c_(language == ir::Language::C) {
    if (path.starts_with("/usr/include/")) return;
    const std::string extension = lower_case(path.substr(path.rfind('.') + 1));
    const bool fixed_form =
        !is_c_ && (extension == "f" || extension == "for" || extension == "f77" || extension == "ftn");
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (fixed_form && line.find_first_of("cC*") == 0) line[0] = '!';
        const bool continues =
            fixed_form && line.size() > 5 && line.starts_with("     ") && line[5] != ' ' && line[5] != '0';
        if (continues) line[5] = '&';
        const std::string& text = lines_.emplace_back(lower_case(without_blanks(line)));
        const bool is_comment =
            is_c_ ? text.starts_with("//") || text.starts_with("/*") : text.starts_with('!');
        const std::size_t start = text.find_first_not_of("!/*");
        if (!is_comment || start == std::string::npos || text.compare(start, 3, "$ad") != 0) continue;
        const std::string words = line.substr(line.find_first_of("dD") + 1);
        directives_[size()] =
            words.substr(0, is_c_ ? std::min(words.find("*/"), words.find("//")) : words.find('!'));
    }
}

std::string Listing::directive_at(int line) const {
    const auto found = directives_.find(line);
    return found == directives_.end() ? "" : found->second;
}

std::string Listing::code_at(int line) const {
    const std::string& text = at(line);
    if (text.starts_with('#')) return "";
    return text.substr(0, is_c_ ? std::min(text.find("//"), text.find("/*")) : text.find('!'));
}

Lines Listing::statement_after(int line) const {
    const auto next_code = [&](int from) {
        for (bool in_comment = false; from <= size(); ++from) {
            if (!in_comment && !code_at(from).empty()) break;
            if (is_c_ && at(from).starts_with("/*")) in_comment = true;
            if (at(from).find("*/") != std::string::npos) in_comment = false;
        }
        return from;
    };
    Lines lines{next_code(line), next_code(line)};
    for (; lines.last <= size(); lines.last = next_code(lines.last + 1)) {
        const std::string code = code_at(lines.last);
        const int next = next_code(lines.last + 1);
        if (next > size() || (is_c_ ? code.ends_with(';') || code.ends_with('{') || code.ends_with('}')
                                    : !code.ends_with('&') && !at(next).starts_with('&')))
            break;
    }
    return lines;
}

bool Listing::is_conditional(int line) const {
    int depth = 0;
    for (int before = 1; before < line; ++before) {
        if (at(before).starts_with("#if")) ++depth;
        if (at(before).starts_with("#endif")) --depth;
    }
    return depth > 0;
}

} // namespace ebbtide::transform
