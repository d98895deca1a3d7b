// The three routines behind a sparse Jacobian. Each is made from a tangent and has its parameters; none has a
// side effect or leaves the user's variables changed. All throw ir::Refusal.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Leaves the tangent at `head` only its derivatives to compute. `rules` has the keys of the rules' tangents.
/// Needs: a tangent whose loops have not been scheduled.
void keep_only_derivatives(ir::Program& program, const std::string& head, const std::set<std::string>& rules,
                           std::vector<ir::Diagnostic>& warnings);

struct PatternRoutines {
    ir::Program pattern; ///< Finds the columns on which each output may depend, along any branch.
    ir::Program key;     ///< Notes all that this pattern depends on.
};

/// Both have their heads at `head`. Needs: the same, with one direction, of a program in which the loops at
/// `fixed_points` have lost their directives.
PatternRoutines make_pattern_routines(ir::Program tangent, const std::string& head, const ir::VarSet& inputs,
                                      const std::vector<ir::Position>& fixed_points,
                                      std::vector<ir::Diagnostic>& warnings);

} // namespace ebbtide::transform
