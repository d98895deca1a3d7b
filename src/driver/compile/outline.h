// What a source file offers and needs, as far as its text shows it. Where in doubt it lists too much.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace ebbtide::driver {

/// Fortran's names are in lower case, and a submodule is `module@submodule`.
struct Outline {
    std::set<std::string> modules;
    std::set<std::string> uses; ///< A submodule's parent too.
    std::vector<std::string> includes;
    std::set<std::string> procedures; ///< Those that it defines, and their binding labels.
    bool has_main = false;
    bool acts_unasked = false; ///< It matters though nothing names it: BLOCK DATA, a constructor.
};

/// Adds to `outline`.
void outline_fortran(const std::string& text, bool fixed_form, Outline& outline);
Outline outline_c(const std::string& text);

/// Where `word` next stands in `text` as a whole identifier, or npos.
std::size_t find_word(const std::string& text, const std::string& word, std::size_t from = 0);

} // namespace ebbtide::driver
