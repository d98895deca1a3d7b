// The tangent of a fixed-point loop.
#pragma once

#include "transform/derive/steady/steady_loop.h"

namespace ebbtide::transform {

/// Gives the tangent of a block, which that analysis knows.
using BlockTangent = std::function<ir::Block(const ir::Block&, const analysis::Liveness&)>;

/// The tangent runs along with the loop, and then on at its solution until it has converged.
ir::Block steady_tangent(const SteadyLoop& loop, const Derivation& derivation, Shadows& shadows,
                         const BlockTangent& derive);

} // namespace ebbtide::transform
