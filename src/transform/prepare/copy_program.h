// Working copies of the user's program.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// `head` and what it reaches, with variables of their own. `copies` maps the originals to them; a global
/// that is already in it keeps its copy, so that programs made with one map can be merged.
ir::Program copy_reached(const ir::Program& source, const std::string& head, ir::VarMap<ir::Var>& copies);

/// Moves the routines of `part` into `whole`. Generated ones whose keys are taken get others, and the key
/// that `head` has there is returned.
std::string merge_program(ir::Program& whole, ir::Program part, const std::string& head);

} // namespace ebbtide::transform
