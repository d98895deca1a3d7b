// Numbers from a text file, as people and spreadsheets save them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ebbtide::driver {

/// A finite decimal number, with C's or Fortran's exponent.
std::optional<double> parse_number(std::string text);

/// The numbers of `text` row by row, or only the column whose header is `name`.
/// Throws ir::Refusal, at a line of `path`, for anything that is not plainly a number.
std::vector<double> parse_values(std::string text, const std::string& path, const std::string& name,
                                 bool integers);

} // namespace ebbtide::driver
