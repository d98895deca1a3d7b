// Names that code of the user's has come to rely on.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {

/// What a generated routine was called when the user took over it, or a routine that calls it.
struct Lineage {
    std::string name;
    std::string helper_module; ///< The Fortran module in which it found its helpers, or empty.
};

} // namespace ebbtide::ir
