// Joins what the passes noted with what the finished code shows.
#pragma once

#include "driver/explain/explanation.h"
#include "driver/head.h"

namespace ebbtide::driver::explain {

/// All but the printed files. `key` is the derivative of `source` in `derived`, which filled `ledger`.
Explanation gather(const Resolved& source, ir::Program& derived, const std::string& key,
                   const ir::Ledger& ledger);

} // namespace ebbtide::driver::explain
