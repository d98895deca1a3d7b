// The chain rule over one expression.
#pragma once

#include "analysis/effects.h"
#include "transform/derive/shadows.h"

namespace ebbtide::transform {

/// Wherever a partial derivative may be infinite or NaN, a weight of zero still gives zero: a value that a
/// branch discards, or that has no seed, must not spoil the rest.
class ChainRule {
public:
    enum class Guards {
        Selects,  ///< For loops that are to be vectorised.
        MayBranch ///< One `if (seed != 0)` may stand for many selects.
    };

    ChainRule(Shadows& shadows, const ir::Block& body, const analysis::EffectAnalysis& effects);

    /// The tangent of `expr`, or null if it has none. Scalars that it needs are assigned in `before`.
    ir::Expr tangent(const ir::Expr& expr, const ir::Position& position, ir::Block& before);
    /// Adds `weight` times the gradient of `expr` to the shadows.
    ir::Block adjoint(const ir::Expr& expr, const ir::Expr& weight, const ir::Position& position);
    /// The reverse of an assignment to an active variable. It reads originals as they were before it.
    ir::Block adjoint(const ir::Stmt& assignment, Guards guards);

private:
    struct Increments {
        ir::Position position;
        ir::Block before;
        std::vector<std::pair<ir::Expr, ir::Expr>> sums; ///< A shadow's element, and all that is added to it.
    };
    ir::Block reversed(const ir::Stmt& assignment);
    void propagate(const ir::Expr& node, ir::Expr weight, Increments& increments);
    ir::Expr weighted(const ir::Expr& node, std::size_t operand, ir::Expr& weight,
                      const ir::Position& position, ir::Block& before);
    ir::Expr named(const ir::Expr& value, const ir::Position& position, ir::Block& before);
    bool is_fixed(const ir::Expr& expr) const;
    bool may_be_infinite(const ir::Expr& expr) const;

    Shadows& shadows_;
    bool guarding_ = true;
    int guards_made_ = 0;
    ir::VarSet changing_;  ///< Written in a loop.
    ir::VarSet unbounded_; ///< Variables that may be infinite or NaN although all inputs are finite.
};

} // namespace ebbtide::transform
