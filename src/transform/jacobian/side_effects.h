// What may become of a statement with a side effect in code that runs several times for one call.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::sparse {

/// Whether it ends the program, and so happens once at most.
bool is_stop(const ir::Program& program, const ir::Stmt& stmt);

/// Whether it is a call that all ranks must make together, or that prepares one.
bool is_message(const ir::Program& program, const ir::Stmt& stmt);

/// Whether an Opaque statement, or a call of a routine without source, gives the same each time, and does
/// nothing else.
bool is_repeatable(const ir::Program& program, const ir::Stmt& stmt);

/// Leaves only the stops that the head's integer inputs lead to directly, since a pattern routine also walks
/// arms that are not taken.
void drop_stops_on_data(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform::sparse
