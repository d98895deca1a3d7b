// Clean-up of straight-line code, for the reader and for the compiler.
#pragma once

#include "analysis/effects.h"

namespace ebbtide::transform {

/// Rewrites `s = 0; s += a; s += b` as `s = a + b`, and substitutes generated scalars that are copies
/// or are used once. No result changes, apart from the sign of a zero. Needs: `alias_class`.
void merge_assignments(ir::Block& body, const analysis::EffectAnalysis& effects, const ir::VarSet& live_out);

/// Computes once, into a scalar, each division and call of the maths library that a block repeats.
void share_costly_values(ir::Block& body, const analysis::EffectAnalysis& effects);

/// Whether the operation is a call of the maths library, which takes longer than a value takes from memory.
bool is_library_call(const ir::Expr& node);

/// Whether the operation takes far longer than a multiplication.
bool is_costly(const ir::Expr& node);

} // namespace ebbtide::transform
