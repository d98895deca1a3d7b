// The order of the passes.
#pragma once

#include "transform/derive/request.h"
#include "transform/schedule/schedule.h"

#include <functional>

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

/// Changes a program straight after the derivative at `head` has been made.
using Revision = std::function<void(ir::Program&, const std::string& head)>;

/// The same for one request. Without `options` its loops are not scheduled. `copies` is as for copy_reached.
Derivatives differentiate_one(const ir::Program& source, const transform::Request& request,
                              const std::optional<transform::ScheduleOptions>& options,
                              ir::VarMap<ir::Var>& copies, const Revision& revise = nullptr);

/// A derivative or a port whose parallel loops still scatter, as whole-tensor operations may.
Derivatives without_schedule(const ir::Program& source, const transform::Request& request);

} // namespace ebbtide::driver
