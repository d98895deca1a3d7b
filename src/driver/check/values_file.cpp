#include "driver/check/values_file.h"

#include "driver/files.h"
#include "driver/words.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace ebbtide::driver {
namespace {

struct Line {
    int number = 0;
    std::string text;
};

void replace_all(std::string& text, const std::string& from, const std::string& to) {
    std::string result;
    std::size_t done = 0;
    for (std::size_t at = 0; (at = text.find(from, done)) != std::string::npos; done = at + from.size())
        result += text.substr(done, at - done) + to;
    text = result + text.substr(done);
}

bool has(const std::string& text, char letter) { return text.find(letter) != std::string::npos; }

/// Numbers are ASCII, so any other letter may become '?'.
std::string from_utf16(const std::string& text) {
    const std::size_t low = text[0] == '\xFF' ? 0 : 1;
    std::string ascii;
    for (std::size_t at = 2; at + 1 < text.size(); at += 2)
        ascii += text[at + 1 - low] == 0 ? text[at + low] : '?';
    return ascii;
}

/// Without comments, brackets, quotes, and lines that hold nothing.
std::vector<Line> filled_lines(std::string text) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = from_utf16(text);
    for (const auto& [from, to] : {std::pair{"\xEF\xBB\xBF", ""},
                                   {"\r\n", "\n"},
                                   {"\r", "\n"},
                                   {"\x1A", ""},
                                   {"\xE2\x88\x92", "-"},
                                   {"[", " "},
                                   {"]", " "}})
        replace_all(text, from, to);
    std::vector<Line> lines;
    int number = 0;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t end = std::min(text.find('\n', at), text.size());
        std::string line = text.substr(at, end - at);
        at = end + 1;
        ++number;
        // A spreadsheet's #N/A is a missing value, not a comment.
        const std::size_t comment = line.find_first_of("#!");
        const bool is_cell_error =
            comment != std::string::npos && line[comment] == '#' &&
            (line.compare(comment, 4, "#N/A") == 0 || has(line.substr(comment, 8), '!'));
        if (!is_cell_error) line = line.substr(0, comment);
        if (line.find_first_not_of(" \t,;\"") != std::string::npos)
            lines.push_back({number, std::move(line)});
    }
    return lines;
}

/// The cells between `separator`s, empty ones included but for those at the end.
std::vector<std::string> cells_of(const std::string& line, char separator) {
    std::vector<std::string> cells(1);
    bool in_quotation = false;
    for (const char letter : line) {
        if (letter == '"')
            in_quotation = !in_quotation;
        else if (letter == separator && !in_quotation)
            cells.emplace_back();
        else
            cells.back() += letter;
    }
    for (std::string& cell : cells) cell = trimmed(cell);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    return cells;
}

std::vector<std::string> fields_of(const std::string& line, char separator) {
    return separator == ' ' ? split(line, " \t\"") : cells_of(line, separator);
}

bool begins_like_a_number(const std::string& line) {
    if (line == ",0" || line.starts_with(",0,1")) return false; // The header of a data frame without titles.
    const std::string first = lower_case(split(line, " \t,;\"").front());
    const std::size_t sign = first.find_first_not_of("+-.");
    if (sign == std::string::npos) return false;
    // A first value that is missing or in full-width digits must be refused, not skipped as a header.
    for (const char* word : {"nan", "inf", "n/a", "na", "null"})
        if (first.substr(sign) == word) return true;
    return (first[sign] >= '0' && first[sign] <= '9') || first[sign] == '#' || first.starts_with("\xEF\xBC");
}

std::string with_decimal_point(std::string text) {
    std::replace(text.begin(), text.end(), ',', '.');
    return text;
}

/// `0,5` is one number in half of the world, and two in the other half.
bool is_ambiguous(const std::vector<Line>& rows) {
    return std::all_of(rows.begin(), rows.end(), [](const Line& row) {
        const std::vector<std::string> words = split(row.text, " \t\"");
        return !has(row.text, '.') && std::all_of(words.begin(), words.end(), [](const std::string& word) {
            return !word.ends_with(',') && parse_number(with_decimal_point(word));
        });
    });
}

char separator_of(const std::vector<Line>& rows) {
    for (const char separator : {';', ','})
        if (std::any_of(rows.begin(), rows.end(), [&](const Line& row) { return has(row.text, separator); }))
            return separator;
    return ' ';
}

/// Which fields of a row hold the values.
struct Columns {
    std::size_t first = 0;
    std::size_t count = std::string::npos;
};

Columns choose_columns(const std::vector<Line>& headers, const Line& first_row, char separator,
                       const std::string& name) {
    const std::size_t width = fields_of(first_row.text, separator).size();
    for (const Line& header : headers) {
        const std::vector<std::string> titles = fields_of(lower_case(header.text), separator);
        const auto named = std::find(titles.begin(), titles.end(), lower_case(name));
        // Between blanks, "x values" may be one title and not two.
        if (named != titles.end() && titles.size() > 1 && (separator != ' ' || titles.size() == width))
            return {static_cast<std::size_t>(named - titles.begin()), 1};
    }
    // Data frames are saved with row numbers under an empty title.
    return {!headers.empty() && fields_of(headers.back().text, separator).front().empty() ? 1U : 0U};
}

} // namespace

std::optional<double> parse_number(std::string text) {
    if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
    std::replace_if(
        text.begin(), text.end(), [](char letter) { return letter == 'd' || letter == 'D'; }, 'e');
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value))
        return std::nullopt;
    return value;
}

std::vector<double> parse_values(std::string text, const std::string& path, const std::string& name,
                                 bool integers) {
    const std::string advice = "write numbers such as 1.5 or 2e-3, between blanks, commas or semicolons";
    const std::vector<Line> lines = filled_lines(std::move(text));
    const auto first_row = std::find_if(lines.begin(), lines.end(),
                                        [](const Line& line) { return begins_like_a_number(line.text); });
    const std::vector<Line> rows(first_row, lines.end());
    if (rows.empty())
        throw ir::Refusal(position_of(path), "no line of this file begins with a number", advice);
    const char separator = separator_of(rows);
    const std::vector<Line> headers(lines.begin(), first_row);
    if (separator == ',' && !integers && (headers.empty() || !has(headers.back().text, ',')) &&
        is_ambiguous(rows))
        throw ir::Refusal(position_of(path, rows.front().number),
                          "the commas in this file may be decimal commas, or may separate whole numbers",
                          "write decimal points, or separate the numbers with semicolons");
    const Columns columns = choose_columns(headers, rows.front(), separator, name);

    std::vector<double> values;
    for (const Line& row : rows) {
        const ir::Position position = position_of(path, row.number);
        std::vector<std::string> fields = fields_of(row.text, separator);
        fields.resize(columns.count == 1 ? columns.first + 1 : std::max(fields.size(), columns.first + 1));
        for (std::size_t k = columns.first; k < fields.size(); ++k) {
            if (fields[k].empty()) throw ir::Refusal(position, "a value is missing from this line", advice);
            // Rows may mix commas and blanks, but `1 234,5` between semicolons is not two numbers.
            for (const std::string& word : split(fields[k], separator == ';' ? "" : " \t")) {
                const std::optional<double> value =
                    parse_number(separator == ';' ? with_decimal_point(word) : word);
                if (!value)
                    throw ir::Refusal(position, in_quotes(word.substr(0, 40)) + " is not a finite number",
                                      advice);
                if (integers && *value != std::trunc(*value))
                    throw ir::Refusal(position, in_quotes(word) + " is not a whole number",
                                      in_quotes(name) + " holds integers");
                values.push_back(*value);
            }
        }
    }
    return values;
}

} // namespace ebbtide::driver
