// Which variables may share elements.
#pragma once

#include "ir/ir.h"

namespace ebbtide::analysis {

/// Sets `alias_class` on every variable that `head` reaches, and `disjoint` on every loop. What the head is
/// given is taken not to overlap. Pairs are followed statement by statement, so buffers that are swapped
/// share a class and yet are known to be apart in each loop. Needs: no jumps but those that end a loop's
/// body.
void annotate_aliases(ir::Program& program, const std::string& head);

} // namespace ebbtide::analysis
