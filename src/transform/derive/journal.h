// Protection of an array whose extent shows only as the code runs.
#pragma once

#include "ir/ir.h"
#include "ir/runtime.h"

namespace ebbtide::transform {

/// Opens a journal on entry, tells it of each access of `array`, by region where one can be found, and closes
/// it on return. Callees are inlined where their accesses cannot be bounded; throws ir::Refusal if one cannot
/// be.
void keep_journal(const ir::Program& program, ir::Routine& routine, const ir::Var& array,
                  ir::JournalMode mode);

} // namespace ebbtide::transform
