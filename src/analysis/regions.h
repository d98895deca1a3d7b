// Which part of an array a piece of code reaches.
#pragma once

#include "ir/ir.h"

#include <optional>

namespace ebbtide::analysis {

/// A box around the elements that are reached. Its expressions have their meaning just before the code.
struct Region {
    std::vector<ir::Dimension> box; ///< One entry for each dimension of the array.
    ir::Expr nonempty;              ///< Where this is false nothing is reached, and the box means nothing.
};

enum class Fit {
    Inside, ///< The box lies within the array, so all of it may be read: its ends are reached or declared.
    Cover   ///< The box may stick out of the array.
};

enum class Accesses { All, Writes };

/// The region of `array` that `code` reaches under that name, in the routines that it calls too, or
/// nothing if it cannot be bounded. The declared extent is not a fallback: that is left to the caller.
std::optional<Region> accessed_region(const ir::Program& program, ir::Language language,
                                      const ir::Block& code, const ir::Var& array, Accesses accesses,
                                      Fit fit);

} // namespace ebbtide::analysis
