// Tests what generated code promises.
#pragma once

#include "driver/check/trial.h"

namespace ebbtide::driver {

/// The lines of the table. They end early where a failure leaves nothing to compare.
std::vector<Finding> test_promises(const Runner& runner, const Precision& precision, Vectors point,
                                   bool has_adjoint);

} // namespace ebbtide::driver
