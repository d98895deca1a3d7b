// C arrays that declare no extent, and that the head swaps with others.
#pragma once

#include "transform/derive/extents.h"

namespace ebbtide::transform {

/// The box that the head reaches, with its callees, of `array` and of those that it is swapped with. All are
/// taken to be that large. Where subscripts do not tell, the request may. Nothing if the head does more to
/// their pointers than pass them round.
std::optional<Extent> extent_of_swapped(const ir::Program& program, const Request& request,
                                        const ir::Var& array, ir::Block& entry);

} // namespace ebbtide::transform
