// A static local is shared with derivative code by a macro, which sends the rest of its function to a
// variable at file scope. The original declaration stays, unused.
#pragma once

#include "emit/c/expressions.h"

namespace ebbtide::emit::c {

/// Of the variable at file scope.
std::string shared_name(const ir::Var& local);

struct SharedStatics {
    std::vector<ir::Insertion> insertions; ///< Into the user's text.
    std::string definitions;               ///< They follow that text.
};
/// For the static locals among `variables`. The `position` of one is where the statement after its
/// declaration starts, and its `access` the `LINE:COLUMN` of its function's closing brace.
SharedStatics share_statics(const ir::VarSet& variables, File& file);

} // namespace ebbtide::emit::c
