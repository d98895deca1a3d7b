// Prints routines into a file that the user can take over.
#pragma once

#include "driver/support/caller.h"

#include <optional>

namespace ebbtide::driver {

struct Example {
    std::string name; ///< Of a file in DIR.
    std::string text;
    ir::Language language = ir::Language::C;
    std::string beside; ///< The user's file whose flags it needs.
    bool is_program = true;
};

/// As yet without text.
Example example_file(const Derived& derived, const std::string& stem);
/// The text of that file for `routines`, unless they need the private parts of another.
std::optional<std::string> printed_apart(const Derived& derived, const Example& example,
                                         std::vector<ir::Routine> routines, bool changed_default_kinds);

} // namespace ebbtide::driver
