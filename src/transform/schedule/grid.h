// Threads for a device, which wants one for each point.
#pragma once

#include "transform/schedule/nest.h"

namespace ebbtide::transform {

/// The remark that opens the `else` of a gather's point. That branch would be right for the interior too.
inline constexpr std::string_view rim_remark = "the rim, where some of those points do not exist";

/// Sets `threads` on `loop` and on the loops directly inside it that have no races either. Sums are taken in
/// parts whose number and order depend on the sizes alone. Where `assumptions` fail, one thread runs the
/// loop.
ir::Block spread_over_grid(ir::Stmt loop, const std::vector<analysis::Polynomial>& assumptions,
                           const Site& site);

} // namespace ebbtide::transform
