// The call of the probe that goes into a copy of the head's own text.
#pragma once

#include "driver/check/problem.h"
#include "driver/library.h"

namespace ebbtide::driver {

/// Adds the call to the insertions of the head's file, or for a head in a C header to `plan`, which also gets
/// what the linker needs. Throws ir::Refusal.
void add_gate(ir::Program& program, const Problem& problem, ProgramPlan& plan);

/// Adds the probe's runtime, and its declarations where the probe has been printed.
void add_probe_runtime(Bundle& bundle);

} // namespace ebbtide::driver
