#include "driver/own/merge.h"

#include "driver/own/code_text.h"
#include "driver/process.h"
#include "driver/words.h"

#include <algorithm>

namespace ebbtide::driver {
using Lines = std::vector<std::string>;
namespace {

/// Editors add and remove blanks at the ends of lines.
std::string comparable(const std::string& text) {
    std::string bare;
    for (const std::string& line : split_lines(without_line_numbers(text)))
        bare += line.substr(0, line.find_last_not_of(" \t\n") + 1) + "\n";
    return bare;
}

/// The lines of a text that quote a line number.
struct Quotations {
    explicit Quotations(const std::string& text) {
        const Lines lines = split_lines(text);
        for (std::size_t k = 0; k < lines.size(); ++k)
            if (without_line_numbers(lines[k]) != lines[k])
                all.push_back(
                    {lines[k], comparable(lines[k]), k + 1 < lines.size() ? comparable(lines[k + 1]) : ""});
    }

    struct Quotation {
        std::string line, bare, next;
    };
    std::vector<Quotation> all;
};

/// Gives the lines `open` of `merged` the numbers that they have in `source`, by the longest common
/// subsequence, and takes them out of `open`.
void restore_numbers(Lines& merged, const Lines& bare, std::vector<std::size_t>& open,
                     const Quotations& source) {
    const auto worth = [&](std::size_t i, std::size_t j) {
        const std::size_t at = open[i];
        if (bare[at] != source.all[j].bare) return 0;
        return at + 1 < bare.size() && bare[at + 1] == source.all[j].next ? 3 : 2;
    };
    std::vector<std::vector<int>> best(open.size() + 1, std::vector<int>(source.all.size() + 1));
    for (std::size_t i = open.size(); i-- > 0;)
        for (std::size_t j = source.all.size(); j-- > 0;)
            best[i][j] = std::max({best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + worth(i, j)});
    std::vector<std::size_t> left;
    for (std::size_t i = 0, j = 0; i < open.size();) {
        const bool is_past = j == source.all.size();
        if (!is_past && worth(i, j) > 0 && best[i][j] == best[i + 1][j + 1] + worth(i, j))
            merged[open[i++]] = source.all[j++].line;
        else if (is_past || best[i][j] == best[i + 1][j])
            left.push_back(open[i++]);
        else
            ++j;
    }
    open = std::move(left);
}

std::string with_numbers(const std::string& text, const Quotations& generated, const Quotations& yours) {
    std::map<std::string, std::string> any_number;
    for (const Quotations* source : {&generated, &yours})
        for (const auto& quotation : source->all) any_number.emplace(quotation.bare, quotation.line);
    const Lines bare = split_lines(text);
    Lines merged = bare;
    std::vector<std::size_t> open;
    for (std::size_t k = 0; k < bare.size(); ++k)
        if (any_number.contains(bare[k])) open.push_back(k);
    restore_numbers(merged, bare, open, generated);
    restore_numbers(merged, bare, open, yours);
    for (const std::size_t k : open) merged[k] = any_number.at(bare[k]);
    return joined(merged, "");
}

int conflicts_in(const std::string& text) {
    return static_cast<int>(std::ranges::count_if(
        split_lines(text), [](const std::string& line) { return line.starts_with("<<<<<<< "); }));
}

} // namespace

Merged merge_texts(const std::string& base, const std::string& yours, const std::string& generated) {
    const ScratchFolder scratch;
    write_file(scratch.path() / "yours", comparable(yours));
    write_file(scratch.path() / "base", comparable(base));
    write_file(scratch.path() / "generated", comparable(generated));
    const Job diff3{{"diff3", "--merge", "--show-overlap", "--text", "yours", "base", "generated"}};
    const std::optional<JobFailure> failure = run_jobs({diff3}, scratch.path());
    const std::string text = try_read_file(log_of(0, scratch.path())).value_or("");
    // It ends with status 1 after conflicts. A full disk may have cut them short.
    const bool has_conflicts = failure && failure->status == 1 && conflicts_in(text) > 0;
    if (failure && !has_conflicts)
        throw ir::Refusal({}, "the merge failed: " + failure->output,
                          "it needs diff3, of GNU diffutils, and room in TMPDIR");
    return {with_numbers(text, Quotations(generated), Quotations(yours)), conflicts_in(text)};
}

} // namespace ebbtide::driver
