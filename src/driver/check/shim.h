// The routines through which `check` calls a head and its derivatives, whatever their interface.
#pragma once

#include "driver/check/problem.h"
#include "driver/library.h"

namespace ebbtide::driver {

enum class Entry {
    Start, ///< Calls nothing, and reads the globals as the program starts.
    Original,
    Tangent,
    Adjoint
};

/// All entries have C linkage and the same parameters, each a pointer. For each slot: an int32 lower and
/// upper bound for each dimension, the values, and the derivatives if it has any.
std::string entry_name(Entry entry);
/// How an entry takes the elements of `var`.
ir::Type passed_type(const ir::Var& var);

/// Adds the entries to `bundle`, which holds `tangent` and `adjoint`. Throws ir::Refusal.
void add_shim(Bundle& bundle, const Problem& problem, const ir::Routine& tangent, const ir::Routine& adjoint);

} // namespace ebbtide::driver
