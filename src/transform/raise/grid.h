// The steps from one thread's code to loop nests.
#pragma once

#include "analysis/effects.h"
#include "analysis/polynomial.h"

namespace ebbtide::transform::cuda {

/// The blocks or the threads along one axis, from 0.
struct Level {
    ir::Var index;
    ir::Expr count;
    int axis = 0;
};
using Levels = std::vector<Level>; ///< Slowest first.

/// One launch, and what is known around it.
struct Grid {
    const ir::Program& program;
    const analysis::EffectAnalysis& effects;
    ir::Position position;
    Levels blocks, threads;
    ir::Expr shared_bytes;
    ir::VarSet privates;            ///< Each thread has its own.
    ir::VarSet atomics;             ///< Updated atomically somewhere in the kernel.
    ir::VarMap<ir::Expr> constants; ///< Integers of the host that have one value throughout its routine.

    /// Both kinds, axis by axis.
    Levels all() const;
};

/// CUDA's coordinates are unsigned, and the analyses know only signed inequalities. Rewrites the arithmetic
/// of subscripts, bounds and comparisons, which is taken not to wrap unless it is compared.
void sign_indices(ir::Block& body, const Grid& grid);

/// Loops over `levels` around `body`, which has no barrier. Blocks and threads that only count together
/// become one loop, grid-stride loops lose their stride, and guards become bounds. Throws ir::Refusal for a
/// race.
ir::Block loops_over(const Levels& levels, ir::Block body, const ir::VarSet& privates, const Grid& grid);

/// A nest for each stretch between barriers, within the loops and branches that hold those. What a thread
/// keeps across a barrier becomes an array. With `spans_grid` the nests run over the blocks too. Throws
/// ir::Refusal.
ir::Block split_at_barriers(const ir::Block& body, const Grid& grid, bool spans_grid);

/// Throws ir::Refusal if two iterations of a raised loop in `nest` plainly race.
void refuse_races(const ir::Block& nest, const Grid& grid);

} // namespace ebbtide::transform::cuda
