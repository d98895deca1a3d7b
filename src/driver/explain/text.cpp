// The explanation for a terminal.
#include "driver/explain/prose.h"

#include <algorithm>

namespace ebbtide::driver::explain {
namespace {

constexpr std::size_t width = 110;
constexpr std::size_t label_width = 14;
constexpr int deepest_indent = 8;

/// A file's name must not steer the terminal.
std::string printable(std::string text) {
    std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == '\x7f'; }, '?');
    return text;
}

void add_wrapped(std::string start, std::string words, std::string& text) {
    const std::string restart(start.size() + 2, ' ');
    while (start.size() + words.size() > width) {
        std::size_t space = words.rfind(' ', width - start.size());
        if (space == std::string::npos) space = words.find(' ');
        if (space == std::string::npos) break;
        text += start + words.substr(0, space) + "\n";
        words.erase(0, space + 1);
        start = restart;
    }
    text += start + words + "\n";
}

} // namespace

std::string as_text(const std::vector<Explanation>& explanations) {
    std::string text;
    for (const Explanation& explanation : explanations)
        for (const Paragraph& paragraph : paragraphs_of(explanation)) {
            const std::string margin(2 * static_cast<std::size_t>(std::min(paragraph.depth, deepest_indent)),
                                     ' ');
            text += (text.empty() ? "" : "\n") + margin + printable(paragraph.title) + "\n";
            for (const Fact& fact : paragraph.facts) {
                std::string label = fact.label;
                for (const std::string& line : fact.lines) {
                    label.resize(label_width, ' ');
                    add_wrapped(margin + "  " + label, printable(line), text);
                    label.clear();
                }
            }
        }
    return text;
}

} // namespace ebbtide::driver::explain
