// Decides which file each generated routine of C or C++ goes into, and what it needs from the user's.
#pragma once

#include "emit/languages.h"

namespace ebbtide::emit::c {

/// The routines that are printed beside one of the user's files.
struct Unit {
    std::string source;
    bool is_cxx = false;
    bool replaces = false;
    std::vector<std::string> keys;
    /// Other files of the user's, whose headers it needs too.
    std::set<std::string> borrows_from;
    /// Static variables of this file that other units use, each with the pointer through which they do.
    std::vector<std::pair<ir::Var, ir::Var>> exported;
};

/// Also changes the routines that need the static parts of a second file, so that they reach those through
/// additions to it.
std::vector<Unit> plan_units(Job& job);

} // namespace ebbtide::emit::c
