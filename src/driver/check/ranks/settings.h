// What the flags mean on each rank.
#pragma once

#include "driver/check/problem.h"

namespace ebbtide::driver {

/// For each rank: the options, with each expression in `rank` and `ranks` of --set and --extent worked out.
/// Throws UsageError.
std::vector<CheckOptions> options_of_ranks(const CheckOptions& options);

using Pose = Problem (*)(const Resolved&, const CheckOptions&);
std::vector<Problem> pose_on_ranks(Pose pose, const Resolved& resolved, const CheckOptions& options);

/// ", on 4 ranks", or nothing for a check without MPI.
std::string ranks_text(const Problem& problem, const CheckOptions& options);

} // namespace ebbtide::driver
