// The routines of --helpers. docs/heads.md describes them.
#pragma once

#include "driver/support/caller.h"

namespace ebbtide::driver {

struct Helper {
    std::string key;
    /// What each parameter stands for: a variable of the head, `mirror`, or else an extent.
    std::vector<ir::Var> meanings;
};

/// For the derivative of one record, or of an array of pointers.
struct StructureHelpers {
    ir::Var root;
    ir::Var mirror;
    Helper allocate, zero, free;
};

std::vector<StructureHelpers> add_structure_helpers(const Derived& derived);

/// Adds the routines that save and restore the globals that the head writes, and gives their keys; none if it
/// writes none. What they must leave out goes to `warnings`.
std::vector<std::string> add_state_helpers(const Derived& derived, std::vector<ir::Diagnostic>& warnings);

} // namespace ebbtide::driver
