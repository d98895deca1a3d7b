// The order of the passes.
#pragma once

#include "transform/derive/request.h"
#include "transform/schedule/schedule.h"

namespace ebbtide::driver {

struct Derivative {
    /// The head's derivative and all that it calls. Its Generated routines are the ones to print.
    ir::Program program;
    std::string head; ///< The key of the head's derivative.
    std::vector<ir::Diagnostic> warnings;
};

/// Leaves `source` and its variables as they are. Throws ir::Refusal.
Derivative differentiate(const ir::Program& source, const transform::Request& request,
                         const transform::ScheduleOptions& options);

} // namespace ebbtide::driver
