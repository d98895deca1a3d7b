// The final names of private generated routines.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit {

/// Makes them unique. One with a `lineage` has the first choice. A second call changes nothing.
void name_helpers(ir::Program& program);

} // namespace ebbtide::emit
