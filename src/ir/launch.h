// A kernel for CUDA or OpenCL. Host code calls a launcher, which has the kernel's parameters.
#pragma once

#include "ir/ir.h"
#include "ir/target.h"

namespace ebbtide::ir {

/// Each value from `first` to `last` gets threads of its own. Both read only the kernel's parameters.
struct Axis {
    Var index;
    Expr first, last;
};

struct Launch {
    Target target = Target::Cuda;
    /// What one thread does. Its parameters are numbers, and flat arrays that start where the host's do.
    /// It has no calls, handles, records or tapes.
    Routine kernel;
    std::vector<Axis> axes; ///< At most three, the fastest first. With none there is one thread.
    bool disjoint = false;  ///< No two arrays share elements.
    std::string remark;
};

} // namespace ebbtide::ir
