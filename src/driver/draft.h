// All that a run would put in DIR, before anything is written.
#pragma once

#include "driver/commands.h"
#include "driver/own/staleness.h"

namespace ebbtide::driver {

struct Draft {
    Bundle bundle; ///< Without the user's own routines.
    Edition edition;
    std::string summary; ///< With --print-ir it is the IR, and all that there is.
    std::vector<ir::Diagnostic> dropped;
    std::size_t warnings = 0; ///< Those about the derivatives, which are reported already.
};

/// It has an `edition` if `owned` is given, whose routines then keep their names. Throws ir::Refusal.
Draft draft_folder(const Options& options, std::vector<Wish> wishes, Earlier keep,
                   const std::optional<Manifest>& earlier, const std::vector<Owned>* owned);

/// Drafts exactly these wishes.
Regenerate regenerator(Options options, std::vector<Wish> wishes, std::vector<Owned> owned);

} // namespace ebbtide::driver
