// Small helpers for names and messages.
#pragma once

#include "ir/quotes.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ebbtide::driver {

std::string lower_case(std::string text);
std::string trimmed(std::string_view text);
using ir::in_quotes;
std::string joined(const std::vector<std::string>& words, const std::string& separator = ", ");
/// The words between any of `separators`, without empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);
/// The words of a command as a POSIX shell splits it, without expansions. Nothing if a quote is left open.
std::optional<std::vector<std::string>> shell_words(std::string_view text);
/// The path `m->rho` as the IR names it, `m.rho`.
std::string dotted_path(std::string_view path);
/// "1 file", "2 files".
std::string counted(std::size_t count, const std::string& noun);
/// printf's `%g` or `%e` for one number.
std::string formatted(const char* format, double value);

/// The candidate that the fewest edits turn `name` into; empty if there is none.
std::string nearest_name(const std::string& name, const std::vector<std::string>& candidates);
/// "did you mean 'xs'? `introduction` n, xs, y", with a long list cut short.
std::string suggestion(const std::string& name, std::vector<std::string> candidates,
                       const std::string& introduction);

} // namespace ebbtide::driver
