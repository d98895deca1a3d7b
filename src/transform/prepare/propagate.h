// Forward substitution of what hides an access from dependence analysis.
#pragma once

#include "analysis/effects.h"

namespace ebbtide::transform {

/// What becomes of an integer that the user sets outside all loops. Its name makes code easier to read.
enum class Sizes { KeepNames, Substitute };

/// Substitutes integer constants, integers that are computed from loop indices, copies that inlining made,
/// and pointers that are set in one place; folds the branches and null tests that this decides. The
/// definitions stay, for remove_dead_code. Needs: `alias_class`; no jumps.
void propagate_definitions(ir::Routine& routine, const analysis::EffectAnalysis& effects,
                           Sizes sizes = Sizes::KeepNames);

} // namespace ebbtide::transform
