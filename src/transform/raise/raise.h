// Turns CUDA launches into loop nests. docs/gpu.md has the rules.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

struct Raising {
    /// Each stretch between barriers spans the whole grid, so that it can be a kernel again. Otherwise it
    /// spans a block, whose shared memory then stays in a core's cache.
    bool for_device = false;
    bool keeps_cuda = false; ///< The user's other kernels will run on a GPU, beside the generated ones.
};

/// Raises every launch that `heads` reach; a head that is itself a kernel becomes its launcher.
/// Needs: spread_members. Throws ir::Refusal.
void raise_kernels(ir::Program& program, const std::vector<std::string>& heads, const Raising& raising);

/// Keeps the promise that a raised loop is parallel only where its stores are proved to lie apart. CUDA
/// lets two threads store one value in one place, and in reverse each would then take that place's adjoint.
void distrust_raised_loops(ir::Program& program);

/// What raise_kernels makes of a head that is a kernel.
bool is_launcher(const ir::Routine& routine);

} // namespace ebbtide::transform
