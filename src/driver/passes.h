// The order of the passes.
#pragma once

#include "transform/derive/request.h"
#include "transform/schedule/schedule.h"

namespace ebbtide::driver {

struct Derivatives {
    /// The heads' derivatives and all that they call. Its Generated routines are the ones to print.
    ir::Program program;
    std::vector<std::string> heads; ///< The key of the derivative for each request.
    std::vector<ir::Diagnostic> warnings;
};

/// Leaves `source` and its variables as they are. Throws ir::Refusal.
Derivatives differentiate(const ir::Program& source, const std::vector<transform::Request>& requests,
                          const transform::ScheduleOptions& options);

} // namespace ebbtide::driver
