// The user's own routines in a check.
#pragma once

#include "driver/check/blame.h"
#include "driver/own/store.h"
#include "driver/passes.h"

namespace ebbtide::driver {

struct OwnedInCheck {
    Path dir;
    std::vector<Owned> routines; ///< Those of the head's tangent and adjoint.
    std::vector<Wish> wishes;    ///< How DIR was asked for these.
    std::optional<long> grain;
    /// DIR is that of --use and has one derivative only. Since no file in it is edited, the check may make
    /// both.
    bool completes_folder = false;
    std::optional<std::set<std::string>> only; ///< The files of those that are put in, if not all are.
};

/// Looks in the folder of --use or -o, or else in one nearby that was made from the same files and flags.
/// Gives `adjoint` the --value and --memory that it has there. Nothing if the user owns no routine of this
/// head.
std::optional<OwnedInCheck> find_owned(const std::vector<ir::Program>& programs, const Options& options,
                                       const std::string& owned_folder, Resolved& adjoint);

/// make_bundle, with the subject's owned routines in it. Throws ir::Refusal if one is stale.
Bundle bundle_with_owned(const Subject& subject, std::vector<Derivatives> derivatives);

/// Lists them, and throws ir::Refusal if the subject is a folder in which one is stale.
void introduce_owned(const Subject& subject);

/// After a check has failed: the owned routines that make it fail. Empty if it fails without them too.
std::vector<ir::Diagnostic> blame_owned(const Subject& subject, const Examine& examine);

} // namespace ebbtide::driver
