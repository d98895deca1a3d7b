// Narrows a wrong derivative down to a routine.
#pragma once

#include "driver/check/subject.h"

namespace ebbtide::driver {

using Examine = std::function<std::vector<Finding>(const Subject&)>;

/// Whether a test has shown a derivative to be wrong.
bool shows_fault(const std::vector<Finding>& findings);

/// Checks the routines that the head calls as heads of their own, in the order of the calls, and descends
/// into the first that fails. Names the one that is wrong although none of its own callees is.
ir::Diagnostic find_culprit(const Subject& subject, const Examine& examine);

} // namespace ebbtide::driver
