// The loops in which the probe hands each element of a variable to its runtime.
#pragma once

#include "analysis/regions.h"
#include "driver/check/live/probe.h"

namespace ebbtide::driver {

/// Calls of runtime/ebbtide_probe.h. Fortran's are declared in `program`.
struct ProbeCalls {
    ir::Program& program;
    ir::Language language;

    /// `name` is without its prefix. An Address is passed as a pointer.
    ir::Stmt call(const std::string& name, std::vector<ir::Expr> arguments,
                  const ir::Var& result = nullptr) const;
};

struct Visit {
    ir::Var var;
    std::vector<Question> questions;
    Hint hint = Hint::None; ///< For the first dimension, with `region`.
    analysis::Region region;
    /// Gets the bounds that the first dimension was found to have, if it is asked about.
    ir::Dimension outermost;
};

ir::Block visit_elements(const ProbeCalls& calls, Visit& visit);

} // namespace ebbtide::driver
