// The routines through which `check` calls a head and its derivatives, whatever their interface. They are
// built as IR, so that the printers speak both languages for them.
#pragma once

#include "driver/check/problem.h"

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
/// How an entry takes the elements of `var`. The only objects among them are communicators.
ir::Type passed_type(const ir::Var& var);

/// `tangent` and `adjoint` are keys of `program`.
void add_entries(ir::Program& program, const Problem& problem, const std::string& tangent,
                 const std::string& adjoint);

} // namespace ebbtide::driver
