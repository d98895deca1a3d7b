#include "airfoil/geometry/outline_file.h"

#include "common/error.h"
#include "common/files.h"
#include "common/table.h"
#include "common/text.h"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>

namespace airfoil {
namespace {

constexpr std::size_t largest_file = 1 << 20;

std::vector<std::string> words_of(std::string_view line) {
    std::vector<std::string> words(1);
    for (const char letter : apps::lower_case(line)) {
        if (std::string_view(" \t,;|\"").find(letter) == std::string_view::npos)
            words.back() += letter;
        else if (!words.back().empty())
            words.emplace_back();
    }
    if (words.back().empty()) words.pop_back();
    return words;
}

/// A title may hold digits, as "4412 modified" and "747 root" do. A damaged row is none, and neither is a
/// header.
bool is_title(std::string_view line) {
    const std::vector<std::string> words = words_of(line);
    if (words.empty() || words[0] == "nan" || words[0] == "inf") return false;
    if (std::ranges::count(words, "x") > 0 && std::ranges::count(words, "y") > 0 && words.size() <= 4)
        return false;
    if (!apps::parse_number(words[0])) return true;
    if (words[0].find('.') != std::string::npos) return false;
    if (words.size() == 1) return words[0].size() > 3;
    const auto is_letter = [](char letter) { return letter >= 'a' && letter <= 'z'; };
    const bool is_word = std::ranges::all_of(words[1], is_letter) && words[1] != "nan" && words[1] != "inf";
    return is_word || (words[0].size() > 3 && !apps::parse_number(words[1]));
}

/// Takes the title out of the first line, or out of the last if the whole file was turned over.
std::string cut_title(std::string& text) {
    for (const std::size_t at : {text.find_first_not_of(" \t\n"), text.find_last_not_of(" \t\n")}) {
        if (at == std::string::npos) break;
        const std::size_t begin = text.rfind('\n', at) + 1, length = text.find('\n', at) - begin;
        const std::string line = text.substr(begin, length);
        if (!is_title(line)) continue;
        text.erase(begin, length);
        const std::size_t first = line.find_first_not_of(" \t#\","), last = line.find_last_not_of(" \t\",;");
        return first > last || first == std::string::npos ? "" : line.substr(first, last + 1 - first);
    }
    return "";
}

/// MSES has the four sides of its grid's box before the points.
void cut_grid_box(std::string& text) {
    const std::size_t begin = text.find_first_not_of(" \t\n"), end = text.find('\n', begin);
    const std::size_t next = text.find_first_not_of(" \t\n", end);
    if (next == std::string::npos) return;
    std::vector<double> box;
    for (const std::string& word : words_of(text.substr(begin, end - begin)))
        box.push_back(apps::parse_number(word).value_or(NAN));
    if (box.size() == 4 && box[0] < box[1] && box[2] < box[3] &&
        words_of(text.substr(next, text.find('\n', next) - next)).size() == 2)
        text.erase(begin, end - begin);
}

/// Lednicer's first row counts the points of each side, and both sides then run from the nose.
bool has_counts(const std::vector<Point>& rows) {
    const auto is_count = [](double value) { return value >= 2 && value == std::floor(value); };
    return rows.size() > 2 && is_count(rows[0].x) && is_count(rows[0].y) && rows[1].x <= rows[2].x;
}

/// Whether both sides run from the nose, as they do in a Lednicer file whose counts are gone.
std::size_t start_of_second_side(const std::vector<Point>& points) {
    const auto [front, back] = std::ranges::minmax(points, {}, &Point::x);
    const double middle = (front.x + back.x) / 2;
    if (points.front().x > middle) return 0;
    for (std::size_t k = 1; k < points.size(); ++k)
        if (points[k - 1].x - points[k].x > 0.9 * (back.x - front.x)) return k;
    return 0;
}

} // namespace

Outline parse_outline(std::string text, const std::filesystem::path& path) {
    const std::string title = cut_title(text);
    cut_grid_box(text);
    const std::vector<apps::Row> rows = apps::parse_table(text, path, {{"x", "x/c"}, {"y", "y/c"}});
    std::vector<Point> points;
    points.reserve(rows.size());
    for (const apps::Row& row : rows) points.push_back({row.values[0], row.values[1]});

    std::size_t upper = start_of_second_side(points);
    if (has_counts(points)) {
        if (points[0].x + points[0].y != static_cast<double>(points.size() - 1))
            throw apps::Error(fmt::format("{}:{}: this row promises {:g} and {:g} points, but {} follow",
                                          path.string(), rows[0].line, points[0].x, points[0].y,
                                          points.size() - 1));
        upper = static_cast<std::size_t>(points[0].x);
        points.erase(points.begin());
    }
    std::reverse(points.begin(), points.begin() + static_cast<std::ptrdiff_t>(upper));
    return checked_outline(title.empty() ? path.stem().string() : title, std::move(points), path.string());
}

Outline read_outline(const std::filesystem::path& path) {
    return parse_outline(apps::read_text(path, largest_file), path);
}

std::string selig_text(const Outline& outline) {
    std::string text = outline.name + "\n";
    std::for_each(outline.points.rbegin(), outline.points.rend(),
                  [&](Point point) { text += fmt::format("{: .10f} {: .10f}\n", point.x, point.y); });
    return text;
}

} // namespace airfoil
