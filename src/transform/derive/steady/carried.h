// What one iteration of a fixed-point loop hands to the next, other than reals.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// The handles that an iteration sets.
struct Handles {
    ir::VarSet scratch; ///< Their storage is allocated anew before each use.
    ir::VarSet lasting; ///< Their storage passes from one iteration to the next.
    ir::VarSet swapped; ///< Lasting ones that are pointed at other storage.
};
Handles classify_handles(const ir::Block& iteration);

/// At a steady state, iterations still differ in which buffer is the new one, or in `mod(count, 10)`. So
/// the unit that repeats is a period of several.
struct Period {
    std::vector<ir::Expr> phases; ///< Integers, flags and Addresses that must come back to their values.
    ir::Expr factor;              ///< An I64 that must divide it.
    bool is_one() const;
};

/// `carried` has the variables that an iteration reads from the one before. Refuses what has no period.
Period find_period(Derivation& derivation, const ir::Block& iteration, const ir::VarSet& carried,
                   const Handles& handles, const ir::VarSet& active);

/// Whether the statement, or one inside it, names `var`.
bool mentions(const ir::Stmt& stmt, const ir::Var& var);
bool has_alias_among(const ir::VarSet& variables, const ir::Var& var);

} // namespace ebbtide::transform
