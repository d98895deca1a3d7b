// Loop nests as boxes of points, and what the scheduling passes share.
#pragma once

#include "analysis/dependence.h"

namespace ebbtide::transform {

/// The loops around a place, those of the callers too.
struct Depth {
    int loops = 0;
    int over_data = 0; ///< Those whose index is in a subscript, unlike a count of steps or iterations.
};

/// What the passes know at one place in a routine.
struct Site {
    const ir::Program& program;
    const ir::VarSet& original; ///< The routine's variables before scheduling.
    std::int64_t grain;
    bool may_thread;
    analysis::Facts facts = {};
    Depth around = {};
    bool for_device = false;
};

/// Inclusive bounds for each loop of a nest, outermost first.
struct Box {
    std::vector<analysis::Polynomial> lower, upper;
};

using Shift = std::vector<std::int64_t>;

/// Perfectly nested independent loops that count up by 1 over a box.
struct Nest {
    std::vector<ir::Var> indices;
    Box box;
    ir::Block body;
    ir::VarSet privates; ///< Of one point.
    bool disjoint = false;
    ir::Position position;
};

/// The deepest nest that starts at `loop`, of `most_loops` at most. Other steps are counted, and scalars that
/// are set between the loops move inside. Nothing if the first step is not a constant.
std::optional<Nest> nest_at(const ir::Stmt& loop, std::size_t most_loops = 8);

/// An independent loop for a part of `nest`'s work, with its `privates` complete.
ir::Stmt independent_loop(const Nest& nest, const ir::Var& index, const analysis::Polynomial& lower,
                          const analysis::Polynomial& upper, ir::Block body, const Site& site);
/// The loops `from` up to `to` of `nest`, over `box` and around `body`.
ir::Block loops_over(const Nest& nest, const Box& box, std::size_t from, std::size_t to, ir::Block body,
                     const Site& site);
ir::Stmt loop_of(const Nest& nest, const Site& site, const std::string& remark = "");
/// Adds to `privates` the indices and the new scalars that the body sets, and drops what it does not name.
void complete_privates(ir::Stmt& loop, const Site& site);

/// Whether the first `count` indices are in `box`, without the tests that being in `around` settles.
ir::Expr is_within(const Nest& nest, const Box& box, std::size_t count, const Box* around = nullptr);
/// An innermost loop in order, over the points of a row of `outer` that are not in `inner`.
/// `inner` lies within `outer` or is empty.
ir::Block rim_of_row(const Nest& nest, const Box& outer, const Box& inner, ir::Block body);

Box shifted(Box box, const Shift& lower, const Shift& upper);
/// What `block` does at the point that lies `shift` before the present one.
ir::Block shifted_back(ir::Block block, const Nest& nest, const Shift& shift);
analysis::Facts facts_within(const Nest& nest, const Box& box, analysis::Facts outside);

/// The variables that `block` assigns, itself rather than through calls.
ir::VarSet assigned_in(const ir::Block& block);
/// About how many vector instructions it takes.
std::int64_t cost_of(const ir::Expr& expr);
std::int64_t cost_of(const ir::Block& block);
void add_remark(ir::Stmt& stmt, const std::string& remark);

} // namespace ebbtide::transform
