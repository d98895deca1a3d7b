// Turns a tangent into a pattern routine.
#pragma once

#include "transform/jacobian/forks.h"

namespace ebbtide::transform::sparse {

/// Erases the loops among `forks` that nothing would end once the data no longer do. Returns whether there
/// were any. Needs: a slice for Goal::Sets.
bool drop_endless_forks(const ir::Program& program, Forks& forks);

/// The derivative of a fixed point may take more rounds than its values do, so the loops at these places must
/// run until their sets settle. Throws ir::Refusal. Needs: that slice.
void require_settling(const ir::Program& program, const Forks& forks,
                      const std::vector<ir::Position>& fixed_points);

/// Each derivative then names a set of columns, arithmetic unites them, and a fork goes both ways. The code
/// is serial. Throws ir::Refusal. Needs: that slice.
void compute_with_sets(ir::Program& program, const std::string& head, const Forks& forks);

} // namespace ebbtide::transform::sparse
