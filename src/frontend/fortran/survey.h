// What must be known of the files before Flang analyses them, found in their preprocessed text.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace ebbtide::frontend::fortran {

struct Survey {
    std::map<std::string, std::size_t>
        modules; ///< And submodules, with the number of the file that has each.
    std::vector<std::set<std::string>> used_modules; ///< By file.
    std::unordered_set<std::string_view> words;      ///< Every name, and more.
    /// Of gfortran's own intrinsics and their standard names: those that occur other than in a call.
    std::set<std::string_view> declared;

    /// `text` must outlive the survey.
    void add(std::string_view text, bool fixed_form);
    std::set<std::string> missing_modules() const;
    /// The files in the order in which they were added, except that a module comes before its uses.
    std::vector<std::size_t> compile_order() const;
    /// The same for `wanted` and the files that they need.
    std::vector<std::size_t> compile_order(const std::set<std::size_t>& wanted) const;
    /// The standard names for the intrinsics of gfortran that `text` calls. Flang would take those for
    /// external functions, with an implicit type.
    std::map<std::string, std::string> standard_names(std::string_view text) const;
};

} // namespace ebbtide::frontend::fortran
