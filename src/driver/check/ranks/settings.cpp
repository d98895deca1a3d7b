#include "driver/check/ranks/settings.h"

#include "driver/check/inputs.h"
#include "driver/check/ranks/messages.h"
#include "driver/check/subject.h"
#include "driver/compile/outline.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/text.h"

#include <algorithm>
#include <regex>

namespace ebbtide::driver {
namespace {

using Names = std::map<std::string, std::string>;

/// Nothing if it uses any of the names, and is not a number then.
std::optional<std::string> worked_out(const std::string& text, const Names& names) {
    const std::string dotted = dotted_path(text);
    std::string plain = dotted;
    // A path goes before the name of its last member.
    std::vector<std::pair<std::string, std::string>> longest_first(names.begin(), names.end());
    std::ranges::stable_sort(longest_first, std::greater{},
                             [](const auto& entry) { return entry.first.size(); });
    for (const auto& [word, value] : longest_first)
        for (std::size_t at = 0; (at = find_word(plain, word, at)) != std::string::npos;)
            plain.replace(at, word.size(), "(" + value + ")");
    if (plain == dotted) return text;
    try {
        const ir::Expr value = ir::parse_expr(plain);
        if (value->op == ir::Op::Integer) return std::to_string(value->integer);
        if (value->op == ir::Op::Real) return formatted("%.17g", value->real);
    } catch (const ir::Refusal&) {
        return std::nullopt;
    }
    return std::nullopt;
}

/// Colons and commas outside parentheses part the expressions.
std::string on_rank(const std::string& flag, const std::string& text, const Names& names) {
    const auto [name, value] = parse_assignment(flag, text);
    if (value.starts_with('@')) return text;
    std::string result = name + "=";
    std::string piece;
    int depth = 0;
    const auto finish_piece = [&] {
        const std::optional<std::string> number = worked_out(piece, names);
        if (!number)
            throw UsageError(flag + " " + in_quotes(text) + " gives no number on rank " + names.at("rank") +
                             "; write an expression such as (rank+1)%ranks" +
                             (flag == "--set" ? "" : ", and give each other name in it a value with --set"));
        result += *number;
        piece.clear();
    };
    for (const char c : value) {
        depth += (c == '(') - (c == ')');
        if (depth == 0 && (c == ':' || c == ',')) {
            finish_piece();
            result += c;
        } else {
            piece += c;
        }
    }
    finish_piece();
    return result;
}

/// Whether a size is given by a name, as in `u=n+2`. The `x` of `8x9` is none.
bool is_formula(const std::string& text) {
    static const std::regex name(R"(\b[A-Za-z_])");
    return std::regex_search(parse_assignment("--extent", text).value, name);
}

} // namespace

std::vector<CheckOptions> options_of_ranks(const CheckOptions& options) {
    const int ranks = std::max(options.ranks, 1);
    std::vector<CheckOptions> all(ranks, options);
    for (int rank = 0; rank < ranks; ++rank) {
        Names names{{"rank", std::to_string(rank)}, {"ranks", std::to_string(ranks)}};
        for (std::string& text : all[rank].settings) text = on_rank("--set", text, names);
        for (const std::string& text : all[rank].settings)
            if (const auto [name, value] = parse_assignment("--set", text);
                value.find_first_not_of("0123456789") == std::string::npos)
                names.try_emplace(dotted_path(name), value);
        for (std::string& text : all[rank].extents) text = on_rank("--extent", text, names);
        // A formula in the head's inputs is for the derivative; the program's arrays are measured.
        if (runs_program(options)) std::erase_if(all[rank].extents, is_formula);
    }
    return all;
}

std::vector<Problem> pose_on_ranks(Pose pose, const Resolved& resolved, const CheckOptions& options) {
    const std::vector<CheckOptions> all = options_of_ranks(options);
    std::vector<Problem> parts;
    for (std::size_t rank = 0; rank < all.size(); ++rank) {
        const bool is_as_first =
            rank > 0 && all[rank].settings == all[0].settings && all[rank].extents == all[0].extents;
        parts.push_back(is_as_first ? parts.front() : pose(resolved, all[rank]));
        parts.back().rank = rank;
    }
    return parts;
}

std::string ranks_text(const Problem& problem, const CheckOptions& options) {
    if (options.ranks > 0) return ", on " + counted(options.ranks, "rank");
    return calls_mpi(problem) ? ", on 1 rank (--ranks N tests more)" : "";
}

} // namespace ebbtide::driver
