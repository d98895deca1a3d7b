// MPI's launcher: the one that `check` starts, and the one that may have started `ebbtide`.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ebbtide::driver {

inline constexpr int most_ranks = 256;

struct Place {
    int rank = 0;
    int ranks = 1;
};

/// The place of this process, if a launcher has started it. It then leaves that job, so that it can start one
/// of its own.
std::optional<Place> leave_launched_job();

/// The words before a command that run it on `ranks` ranks: MPIEXEC's, or else mpirun. Throws ir::Refusal.
std::vector<std::string> launcher_command(int ranks);
/// Sets the variables that let a job run anywhere, and that keep its messages in shared memory.
void set_up_mpi_environment(const std::string& scratch);
/// Shell text for the rank of the process, under any launcher.
std::string rank_in_shell();

} // namespace ebbtide::driver
