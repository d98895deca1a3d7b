// Whether an owned routine still fits the code around it.
#pragma once

#include "driver/own/edition.h"

namespace ebbtide::driver {

/// The edition that DIR would hold at this --grain.
using Regenerate = std::function<Edition(std::optional<long> grain)>;

struct Standing {
    const Owned& owned;
    const Printed* printed = nullptr; ///< What it stands for now; null if that is no longer generated.
    bool is_dormant = false;          ///< Nor is the derivative that it serves.
    std::vector<std::string> changes; ///< Why it is stale; empty if it is not.
};

std::vector<Standing> review(const std::vector<Owned>& routines, const Edition& edition,
                             const Regenerate& regenerate);

/// Throws ir::Refusal for each that is stale, or whose file cannot be used. `dir` is for the remedies.
void require_usable(const std::vector<Standing>& standings, const Path& dir);

/// `ebbtide own DIR ROUTINE`, as a shell takes it.
std::string own_command(const Path& dir, const std::string& routine);

} // namespace ebbtide::driver
