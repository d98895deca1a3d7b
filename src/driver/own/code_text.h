// Just enough reading of C and Fortran text to find a routine, and to tell whether its code has changed.
#pragma once

#include "emit/writer.h"

#include <functional>

namespace ebbtide::driver {

using emit::Form;

struct Definition {
    std::string name;
    std::string scope;              ///< Its Fortran module, or its innermost C++ namespace.
    std::size_t begin = 0, end = 0; ///< Whole lines, with the comments just above it.
};

/// Those of the routines with these names, which are in lower case for Fortran.
std::vector<Definition> find_definitions(const std::string& text, Form form,
                                         const std::function<bool(const std::string&)>& is_wanted);

/// Without comments, layout and the line numbers that messages quote.
std::string code_of(const std::string& text, Form form);
/// The arguments of the first routine, as `(n,x,xb)`, without layout.
std::string arguments_of(const std::string& text, Form form, const std::string& name);
/// The identifiers outside comments and strings.
std::set<std::string> names_in(const std::string& text, Form form);

/// `heat.c:18` becomes `heat.c:`.
std::string without_line_numbers(const std::string& text);
/// Each with its line end.
std::vector<std::string> split_lines(const std::string& text);
/// With Unix line ends, one of them at the end, and no byte-order mark.
std::string plain_text(const std::string& text);

} // namespace ebbtide::driver
