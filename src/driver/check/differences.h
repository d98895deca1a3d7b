// The tangent against central differences.
#pragma once

#include "driver/check/trial.h"

namespace ebbtide::driver {

/// Judges each output element over a range of steps. What does not agree is tried again at nearby points,
/// where a kink goes away and a wrong derivative stays. Needs: a trial with finite values and derivatives.
Finding test_differences(const Trial& trial);

} // namespace ebbtide::driver
