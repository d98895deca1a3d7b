// What the user says of a loop.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {

/// FP-LOOP: the loop iterates to a steady state, and only that state matters.
struct LoopDirective {
    std::vector<std::string> state; ///< As the user named it.
};

} // namespace ebbtide::ir
