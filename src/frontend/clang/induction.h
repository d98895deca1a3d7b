#pragma once

#include "frontend/clang/writes.h"

namespace ebbtide::frontend::c {

/// Rewrites each integer that every iteration of `loop` advances alike, such as the offset of `*p++`, in
/// terms of the index, so that subscripts are affine. Returns the assignments that must follow the loop.
/// Needs: a For whose iterations all run to the end of its body.
ir::Block substitute_inductions(ir::Stmt& loop, const WriteAnalysis& analysis);

} // namespace ebbtide::frontend::c
