// Fewer passes over memory.
#pragma once

#include "analysis/effects.h"
#include "transform/schedule/nest.h"

namespace ebbtide::transform {

/// Before the ladder: runs the three passes below on every block of the routine.
void fuse(ir::Routine& routine, const analysis::EffectAnalysis& effects, const Site& site);

/// Where the first use of a zeroed array adds to each element once, assigns instead, and drops the zeros.
void assign_first_increments(ir::Block& block, const Site& site);

/// Computes a cheap array where it is read, and drops it.
/// `temporaries` are local arrays that have no alias and whose elements only this block uses.
void substitute_producers(ir::Block& block, const ir::VarSet& temporaries,
                          const analysis::EffectAnalysis& effects, const Site& site);

/// Joins neighbouring nests over one box that share data, if no point of the second needs another point of
/// the first. A temporary that then lives for one point becomes a scalar.
void join_nests(ir::Block& block, const ir::VarSet& temporaries, const Site& site);

/// After the ladder: interleaves the rows of threaded nests that follow each other and share arrays.
void pipeline_nests(ir::Block& block, const Site& site);

/// Whether the statement allocates or frees `array`.
bool manages(const ir::Stmt& stmt, const ir::Var& array);

} // namespace ebbtide::transform
