// The plain arrays in which an entry gets the values of a variable, and the copies between the two.
#pragma once

#include "driver/check/problem.h"

namespace ebbtide::driver {

/// The parameters that carry one slot.
struct Buffer {
    std::vector<ir::Var> bounds;
    ir::Var values;
    ir::Var derivatives;
};

Buffer add_buffer(ir::Routine& routine, const Slot& slot, bool with_derivatives);

/// The handles that have been given elements, as a variable and the first dimension that they reach.
using Allocated = std::set<std::pair<int, std::size_t>>;

/// First allocates the handles on the way to the elements of `var`, but for those that are `allocated`.
ir::Block copy_in(const ir::Var& var, const ir::Var& buffer, Allocated& allocated);
ir::Block copy_out(const ir::Var& var, const ir::Var& buffer);

} // namespace ebbtide::driver
