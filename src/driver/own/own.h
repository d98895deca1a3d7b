// `ebbtide own`: docs/own.md.
#pragma once

#include <string>
#include <vector>

namespace ebbtide::driver {

struct OwnRequest {
    enum class Action { Take, Merge, Accept, GiveBack };

    Action action = Action::Take;
    std::string folder;
    /// With none, Take lists what is owned, and Merge merges all that is stale.
    std::vector<std::string> routines;
    std::string owned_folder; ///< Of --owned, or empty.
};

/// Returns an exit status, and may throw ir::Refusal.
int own_routines(const OwnRequest& request);

} // namespace ebbtide::driver
