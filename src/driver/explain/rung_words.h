// The rungs of the ladder, in words.
#pragma once

#include "driver/explain/explanation.h"

namespace ebbtide::driver::explain {

/// As docs/loops.md has it.
std::string name_of(ir::Rung rung);

/// The rung, what it means, and what blocked the better ones.
Words describe_run(const Run& run, bool names_routine);

} // namespace ebbtide::driver::explain
