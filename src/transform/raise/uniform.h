// Which values all threads of a block agree on.
#pragma once

#include "transform/raise/grid.h"

namespace ebbtide::transform::cuda {

bool has_barrier(const ir::Stmt& stmt);

/// A uniform variable is one of a thread's own that has one value in all threads that can read it. Such a one
/// is computed once, outside the loops over threads.
class Uniformity {
public:
    Uniformity(const ir::Block& body, const Levels& threads, const Grid& grid);

    bool of(const ir::Expr& expr) const;
    bool of(const ir::Var& var) const { return !varying_.contains(var); }
    /// Whether it only computes uniform variables.
    bool of(const ir::Stmt& stmt) const;
    /// Whether all threads take the same way through this loop or branch.
    bool of_control(const ir::Stmt& stmt) const;

private:
    void narrow(const ir::Block& block);
    void demote_if_outlives(const ir::Block& branch);

    const ir::Block& body_;
    const Grid& grid_;
    ir::VarSet varying_;
};

} // namespace ebbtide::transform::cuda
