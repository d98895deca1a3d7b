// Which values of the forward sweep are still in memory when the reverse sweep wants them.
#pragma once

#include "analysis/effects.h"

#include <unordered_map>

namespace ebbtide::transform {

/// Whether the reverse sweep gets the variable back by undoing each overwrite: local scalars, and where local
/// pointers point. Everything else is never restored, so that it stays as the original leaves it.
bool is_restorable(const ir::Var& var);

/// What may change between the end of a routine's forward sweep and the start of its reverse.
struct Losses {
    ir::VarSet values;
    ir::VarSet bounds;          ///< These may even be gone, so the reverse sweep must not name them.
    bool is_concurrent = false; ///< The call is in a parallel loop.
};

/// Statements are known by address, so `body` must not move while this is asked.
class Availability {
public:
    /// Frees of the arrays in `retained` wait for the reverse sweep.
    Availability(const ir::Block& body, const analysis::EffectAnalysis& effects, const Losses& afterwards,
                 const ir::VarSet& retained);

    /// Whether the elements are the same in the reverse sweep as just before `stmt`.
    bool keeps(const ir::Var& var, const ir::Stmt& stmt) const;
    /// The same, as just after the simple statement.
    bool keeps_after(const ir::Var& var, const ir::Stmt& stmt) const;
    /// Whether the variable still has the storage and the bounds that it had just before `stmt`.
    bool keeps_bounds(const ir::Var& var, const ir::Stmt& stmt) const;
    /// Whether the reverse sweep cannot evaluate this one node as it stood just before `stmt`.
    bool loses(const ir::Expr& node, const ir::Stmt& stmt) const;
    /// Whether it can evaluate the whole expression.
    bool keeps(const ir::Expr& expr, const ir::Stmt& stmt) const;
    /// Whether its elements may be written between the end of the loop and its reverse.
    bool changes_after(const ir::Var& var, const ir::Stmt& loop) const;
    /// Whether nothing that the expression reads changes from `stmt` on, restorable or not.
    bool is_final(const ir::Expr& expr, const ir::Stmt& stmt) const;

private:
    /// Statements are numbered in program order. A write can follow a statement only if its number is at
    /// least that of the statement, or of a loop around it.
    struct Place {
        int own = 0;
        int last_inside = 0;
        int outermost_loop = 0;
        int outermost_serial_loop =
            0; ///< No other iteration of an independent loop writes what this one reads.
    };
    void number(const ir::Block& block, Place outer, const analysis::EffectAnalysis& effects,
                const ir::VarSet& retained);
    bool written_from(const ir::Var& var, const ir::Stmt& stmt, int skip) const;
    bool rebound_from(const ir::Var& var, const ir::Stmt& stmt) const;

    int count_ = 0;
    std::unordered_map<const ir::Stmt*, Place> places_;
    std::map<std::pair<int, int>, int> last_write_;
    ir::VarMap<int> last_rebinding_;
    std::map<std::pair<int, int>, int> last_release_; ///< Or rebinding that an alias may see.
    ir::VarSet per_iteration_;
};

} // namespace ebbtide::transform
