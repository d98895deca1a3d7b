// What the user says of a loop.
#pragma once

#include "ir/ir.h"

namespace ebbtide::ir {

/// FP-LOOP: the loop iterates to a steady state, and only that state matters. A limit of 0 is the default.
struct LoopDirective {
    std::vector<std::string> state;   ///< As the user named it.
    double reduction = 0;             ///< The relative error at which the adjoint may stop.
    double residual = 0;              ///< The absolute one.
    std::int64_t most_iterations = 0; ///< Of either derivative.
};

} // namespace ebbtide::ir
