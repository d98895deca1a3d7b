// What Clang's parser skips: OpenACC's pragmas, and the comments that speak to Ebbtide.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ebbtide::frontend::c {

struct AccClause {
    std::string name;
    std::vector<std::string> variables;
    std::int64_t count = 0; ///< Of `collapse`.
};

struct AccDirective {
    std::string name; ///< As `acc parallel loop`.
    std::vector<AccClause> clauses;
};

/// Those that govern the statement which starts at `offset` in a file's text, innermost first.
std::vector<AccDirective> acc_directives(std::string_view text, std::size_t offset);
/// Whether `$AD DO-NOT-DIFF` stands in a comment or pragma just above `offset`.
bool is_marked_above(std::string_view text, std::size_t offset);
/// Whether it stands in the first comment after the brace at `offset`, on the brace's own line.
bool is_marked_after(std::string_view text, std::size_t offset);

} // namespace ebbtide::frontend::c
