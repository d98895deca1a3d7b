// Runs through the subscripts of an array ahead of the code that uses them. This serves where a box around
// them will not do: the rows of a table may differ in length, and other members lie between a member's
// elements.
#pragma once

#include "analysis/regions.h"
#include "transform/derive/extents.h"

namespace ebbtide::transform {

/// Makes code for a run of elements that lie side by side, from the subscripts of its ends.
using RunVisitor = std::function<ir::Block(const Extent::Subscripts& first, const Extent::Subscripts& last)>;

/// Code that visits exactly what `code` will reach of `array`, or nothing if that cannot be told beforehand.
std::optional<ir::Block> rehearse(const ir::Program& program, const ir::Block& code, const ir::Var& array,
                                  analysis::Accesses accesses, const RunVisitor& visit);

/// A box that `entry` finds around all that `head` reaches of `array`. It may stick out of the array.
std::optional<Extent> covering_extent(const ir::Program& program, const ir::Routine& head,
                                      const ir::Var& array, ir::Block& entry);

} // namespace ebbtide::transform
