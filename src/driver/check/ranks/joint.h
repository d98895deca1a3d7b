// The ranks' problems as one. The tests see a single function of all the ranks' inputs, so differences and
// the dot product are global.
#pragma once

#include "driver/check/runner.h"

namespace ebbtide::driver {

/// Each slot has the elements of all parts in a row. `values` are joined ones, or empty if not known yet.
Problem join_problems(const std::vector<Problem>& parts, const Vectors& values);
Vectors join_vectors(std::vector<Vectors> parts);
/// It has the first failure.
State join_states(std::vector<State> parts);

std::vector<Slot> slots_of(const Problem& joint, std::size_t rank);
/// Vectors that are empty or missing stay so.
Vectors part_of(const Problem& joint, const Vectors& vectors, std::size_t rank);

} // namespace ebbtide::driver
