// What a head's use of MPI means for its check.
#pragma once

#include "driver/check/problem.h"

namespace ebbtide::driver {

bool calls_mpi(const Problem& problem);
/// Whether it takes whichever message comes first: by a wildcard, or by waiting for any or testing.
bool takes_any_order(const Problem& problem);

/// Of the head's interface: each MPI_Comm, and the integers whose value may reach MPI as one.
ir::VarSet communicators_of(const Problem& problem);
/// An MPI_Comm that is not an integer, as in Open MPI.
bool is_c_communicator(const ir::Var& var);
/// Gives `world` to the slots that are communicators.
void give_world(Problem& problem, int world);

} // namespace ebbtide::driver
