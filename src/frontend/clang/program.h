#pragma once

#include "frontend/clang/syntax.h"

namespace ebbtide::frontend::c {

/// Adds a routine for each function that the units define or call. Throws ir::Refusal if they do not link.
void lower_program(const std::vector<std::unique_ptr<Unit>>& units, ir::Program& program);

} // namespace ebbtide::frontend::c
