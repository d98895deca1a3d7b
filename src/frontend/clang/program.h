#pragma once

#include "frontend/clang/syntax.h"

namespace ebbtide::frontend::c {

/// Adds a routine for each function that the units define or call. Throws ir::Refusal if they do not link.
/// If one of the `heads` is a region, an unsupported routine keeps those statements that could be lowered.
void lower_program(const std::vector<std::unique_ptr<Unit>>& units, ir::Program& program,
                   const std::vector<std::string>& heads = {});

} // namespace ebbtide::frontend::c
