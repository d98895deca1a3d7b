#include "driver/report.h"

#include "driver/files.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <map>
#include <set>

namespace ebbtide::driver {
namespace {

using Lines = std::vector<std::string>;

Lines lines_of(const std::string& path) {
    const std::string text = try_read_file(path).value_or("");
    Lines lines(1);
    for (const char letter : std::string_view(text).substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0)) {
        if (letter == '\n')
            lines.emplace_back();
        else if (letter != '\r')
            lines.back() += letter;
    }
    return lines;
}

/// The length of the UTF-8 character at `at`, or 0 if the bytes there are none or would steer a terminal.
std::size_t printable_length(const std::string& text, std::size_t at) {
    const auto lead = static_cast<unsigned char>(text[at]);
    if (lead < 0x80) return std::isprint(lead) || lead == '\t' || lead == '\n' ? 1 : 0;
    const std::size_t length = lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
    for (std::size_t k = 1; k < length; ++k)
        if (at + k >= text.size() || (text[at + k] & 0xC0) != 0x80) return 0;
    return length;
}

std::string printable(const std::string& text) {
    std::string shown;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t length = printable_length(text, at);
        shown += length ? text.substr(at, length) : "?";
        at += std::max<std::size_t>(length, 1);
    }
    return shown;
}

bool is_name_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) || letter == '_'; }

std::string caret_under(const std::string& line, std::size_t offset) {
    std::string caret;
    for (const char letter : printable(line.substr(0, offset)))
        if ((letter & 0xC0) != 0x80) caret += letter == '\t' ? '\t' : ' ';
    caret += '^';
    if (offset < line.size() && is_name_letter(line[offset]))
        for (++offset; offset < line.size() && is_name_letter(line[offset]); ++offset) caret += '~';
    return caret;
}

std::string excerpt(std::string line, const ir::Position& position) {
    constexpr std::size_t widest = 200;
    std::size_t offset = std::min<std::size_t>(std::max(position.column, 1) - 1, line.size());
    if (line.size() > widest && offset > widest / 2) {
        line.replace(0, offset - widest / 2, "...");
        offset = widest / 2 + 3;
    }
    if (line.size() > widest) line.replace(widest, std::string::npos, "...");

    std::string number = std::to_string(position.line);
    number.insert(0, 5 - std::min<std::size_t>(number.size(), 5), ' ');
    std::string text = number + " | " + line + "\n";
    if (position.column > 0)
        text += std::string(number.size(), ' ') + " | " + caret_under(line, offset) + "\n";
    return text;
}

std::string place_of(const ir::Position& position) {
    if (!position.file) return "ebbtide";
    std::string place = *position.file;
    if (position.line > 0) place += ":" + std::to_string(position.line);
    if (position.line > 0 && position.column > 0) place += ":" + std::to_string(position.column);
    return place;
}

} // namespace

std::string render(const std::vector<ir::Diagnostic>& diagnostics, const std::string& severity) {
    std::map<std::string, Lines> files;
    std::set<std::string> seen;
    std::string text;
    for (const auto& [position, cause, remedy] : diagnostics) {
        const std::string headline = place_of(position) + ": " + severity + ": " + cause + "\n";
        if (!seen.insert(headline).second) continue;
        text += headline;
        if (position.file && position.line > 0) {
            Lines& lines = files[*position.file];
            if (lines.empty()) lines = lines_of(*position.file);
            if (position.line <= std::ssize(lines)) text += excerpt(lines[position.line - 1], position);
        }
        if (!remedy.empty()) text += "note: " + remedy + "\n";
    }
    return printable(text);
}

void report(const std::vector<ir::Diagnostic>& diagnostics, const std::string& severity) {
    std::fflush(stdout);
    std::fputs(render(diagnostics, severity).c_str(), stderr);
}

} // namespace ebbtide::driver
