// Tells the runtime which elements of an array a piece of code reaches.
#pragma once

#include "analysis/regions.h"
#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// Makes the call for the elements from one Address to another.
using Announcer = std::function<ir::Stmt(const ir::Expr& first, const ir::Expr& last)>;

/// Puts calls into `block` that cover what it reaches of `array` under that name before it does so: ahead of
/// the whole block where possible, and at worst ahead of each access. Refuses a call that cannot be bounded.
void announce_accesses(Derivation& derivation, ir::Language language, ir::Block& block, const ir::Var& array,
                       analysis::Accesses accesses, const Announcer& announce);

} // namespace ebbtide::transform
