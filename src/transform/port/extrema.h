// A running maximum orders a nest, which on a device would leave all of it to one thread.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Where a nest only raises or lowers a scalar, each point stores its own extreme, and further nests reduce
/// those. For ports alone: at a tie, a derivative would follow another point. Needs: prepare.
void spread_extrema(ir::Program& program);

} // namespace ebbtide::transform
