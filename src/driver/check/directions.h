// Checks of derivatives that carry several directions.
#pragma once

#include "driver/check/trial.h"

namespace ebbtide::driver {

/// As add_entries, but each buffer of derivatives holds the directions side by side.
void add_wide_entries(ir::Program& program, const Problem& problem, const std::string& tangent,
                      const std::string& adjoint, int directions);

/// Makes the usual tests on one direction while the others carry other values, and then shows that all
/// directions behave alike. `runner` calls those entries.
std::vector<Finding> test_directions(const Runner& runner, const Precision& precision, const Vectors& point,
                                     int directions, bool has_adjoint);

} // namespace ebbtide::driver
