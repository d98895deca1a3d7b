// What the reader's model of CUDA leaves in the IR.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::cuda {

enum class Mark {
    None,
    BeginLaunch, ///< Its arguments are the blocks and the threads along x, y and z, and the shared bytes.
    EndLaunch,
    Barrier,
    BeginAtomic,
    EndAtomic,
    InlinePtx,
    DeviceHeap ///< The next Allocate or Free is CUDA's.
};

Mark mark_of(const ir::Stmt& stmt);
ir::Stmt marked(Mark mark, std::vector<ir::Expr> arguments, const ir::Position& position,
                ir::Program& program);
bool holds(const ir::Block& block, Mark mark);
void erase_marks(ir::Block& block, Mark mark);

enum class Builtin { ThreadIdx, BlockIdx, BlockDim, GridDim };
struct Coordinate {
    Builtin builtin;
    int axis; ///< 0 is x.
};
std::optional<Coordinate> coordinate_of(const ir::Var& var);

bool is_shared(const ir::Var& var);
bool is_dynamic_shared(const ir::Var& var);
/// As the user wrote it.
std::string plain_name(const ir::Var& var);

} // namespace ebbtide::transform::cuda
