// The part of a loop's body that some of its writes depend on.
#pragma once

#include "analysis/facts.h"

#include <optional>

namespace ebbtide::transform {

using Statements = std::set<const ir::Stmt*>;

/// Whether the block has only assignments, branches and loops, as a slice needs.
bool is_plain(const ir::Block& block);

/// A copy of `roots` and of the assignments to `privates` that feed them, within their branches and loops.
ir::Block slice(const ir::Block& body, const ir::VarSet& privates, const Statements& roots);

/// What is left of a body when some accumulations are taken out of it.
struct Remainder {
    Statements writes;
    /// It overwrites what those accumulations read, so it has to wait until all of them are done.
    bool must_follow = false;
};

/// Nothing if the accumulations `taken` cannot all run before the rest of an independent loop's body.
/// `facts` hold in it, and `privates` has its inner indices too.
std::optional<Remainder> remainder_without(const ir::Block& body, const ir::VarSet& privates, bool disjoint,
                                           const Statements& taken, const analysis::Facts& facts);

} // namespace ebbtide::transform
