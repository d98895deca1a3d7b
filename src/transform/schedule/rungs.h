// The ways to run an independent loop whose accumulations collide. docs/loops.md shows each.
// A rung gives the statements that replace the loop, or nothing where it does not apply. If there can be
// several reasons for that, it puts the one that it met in `obstacle`.
#pragma once

#include "ir/quotes.h"
#include "transform/schedule/slice.h"
#include "transform/schedule/stencil.h"

namespace ebbtide::transform {

inline std::nullopt_t blocked(std::string& obstacle, std::string reason) {
    obstacle = std::move(reason);
    return std::nullopt;
}

inline std::string is_no_stencil(const ir::Var& array) {
    return "the elements of " + ir::in_quotes(array->name) +
           " that an iteration adds to are not at fixed offsets from its indices";
}
inline constexpr const char* has_no_owner =
    "different iterations have the same element as their own, as when a subscript ignores an index";

/// That a nest can be rewritten so that each point adds up what its neighbours would have added to it.
struct GatherPlan {
    std::vector<Stencil> stencils;
    Remainder remainder;
    std::vector<analysis::Polynomial> assumptions;
    std::int64_t cost = 0; ///< For one point.
};
std::optional<GatherPlan> plan_gather(const Nest& nest, const ir::VarSet& colliding, const Site& site,
                                      std::string& obstacle);
ir::Block gather(const Nest& nest, const GatherPlan& plan, const FreshArrays& fresh,
                 const std::string& remark, const Site& site);

/// That a nest can store what varies in its increments, for a second nest to gather.
struct PartialsPlan {
    /// One stored value for each point: the sum of some expressions, each taken where its statement stands.
    struct Partial {
        std::vector<std::pair<const ir::Stmt*, ir::Expr>> summands;
        bool conditional = false;
    };
    struct Use {
        std::size_t stencil, partial;
        Shift shift;
        ir::Expr weight; ///< The same at every point.
    };
    std::vector<Stencil> stencils;
    std::vector<std::vector<analysis::Polynomial>> assumptions; ///< For each stencil.
    std::vector<Partial> partials;
    std::vector<Use> uses;
    Statements replaced;
    std::int64_t cost = 0;
};
std::optional<PartialsPlan> plan_partials(const Nest& nest, const ir::VarSet& colliding, const Site& site,
                                          std::string& obstacle);
ir::Block gather_partials(const Nest& nest, const PartialsPlan& plan, const std::string& remark,
                          const Site& site);

/// How many iterations apart two that collide can be, and what that assumes.
struct Reach {
    analysis::Polynomial iterations;
    std::vector<analysis::Polynomial> assumptions;
};
std::optional<Reach> find_reach(const ir::Stmt& loop, const Site& site);
/// Runs the even blocks of the loop on threads, then the odd ones.
ir::Block colour_blocks(ir::Stmt loop, const Reach& reach, const Site& site);

/// Measures at run time what each block of the loop adds to, and runs those that do not overlap together.
std::optional<ir::Block> colour_by_inspection(const ir::Stmt& loop, const analysis::Conflicts& races,
                                              const Site& site, std::string& obstacle);

/// Puts a loop of the nest that has no races outermost.
std::optional<ir::Block> interchange(const Nest& nest, const std::string& remark, const Site& site);

/// Gives each block of the loop a copy of the elements that many iterations add to, and adds the copies.
std::optional<ir::Block> sum_in_copies(const ir::Stmt& loop, const ir::VarSet& colliding, const Site& site,
                                       std::string& obstacle);

/// A nest whose boundary conditions are settled, and a serial loop over the points that it leaves out.
struct Peeled {
    Nest interior;
    ir::Block boundary;
};
/// Nothing unless a narrow margin settles guards on the indices, or clamped or periodic subscripts.
std::optional<Peeled> peel_boundary(const Nest& nest, const Site& site);

} // namespace ebbtide::transform
