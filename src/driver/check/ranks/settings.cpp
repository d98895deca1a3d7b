#include "driver/check/ranks/settings.h"

#include "driver/check/inputs.h"
#include "driver/check/ranks/messages.h"
#include "driver/compile/outline.h"
#include "driver/words.h"
#include "ir/build.h"
#include "ir/text.h"

#include <algorithm>

namespace ebbtide::driver {
namespace {

/// Nothing if it uses `rank` or `ranks`, and is not a number then.
std::optional<std::string> worked_out(const std::string& text, int rank, int ranks) {
    std::string plain = text;
    for (const auto& [word, value] : {std::pair<std::string, int>("rank", rank), {"ranks", ranks}})
        for (std::size_t at = 0; (at = find_word(plain, word, at)) != std::string::npos;)
            plain.replace(at, word.size(), std::to_string(value));
    if (plain == text) return text;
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
std::string on_rank(const std::string& flag, const std::string& text, int rank, int ranks) {
    const auto [name, value] = parse_assignment(flag, text);
    if (value.starts_with('@')) return text;
    std::string result = name + "=";
    std::string piece;
    int depth = 0;
    const auto finish_piece = [&] {
        const std::optional<std::string> number = worked_out(piece, rank, ranks);
        if (!number)
            throw UsageError(flag + " " + in_quotes(text) + " gives no number on rank " +
                             std::to_string(rank) + "; write an expression such as (rank+1)%ranks");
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

} // namespace

std::vector<CheckOptions> options_of_ranks(const CheckOptions& options) {
    const int ranks = std::max(options.ranks, 1);
    std::vector<CheckOptions> all(ranks, options);
    for (int rank = 0; rank < ranks; ++rank) {
        for (std::string& text : all[rank].settings) text = on_rank("--set", text, rank, ranks);
        for (std::string& text : all[rank].extents) text = on_rank("--extent", text, rank, ranks);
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
