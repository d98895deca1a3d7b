// The tapes of generated code that is read again.
#pragma once

#include "ir/ir.h"

namespace ebbtide::frontend {

/// Turns the records of type `ebbtide_tape` into variables of Type::Tape.
void adopt_tapes(ir::Program& program);

} // namespace ebbtide::frontend
