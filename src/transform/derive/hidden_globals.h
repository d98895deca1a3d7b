// Globals that the head's derivative must measure or copy, although the head cannot name them.
#pragma once

#include "transform/derive/derivation.h"

namespace ebbtide::transform {

/// Whether `var` is a global that only another file or module can name.
bool is_hidden_from(const ir::Var& var, const ir::Routine& routine);

/// For each global that `head` cannot name, a routine that can, without its body.
ir::VarMap<ir::Routine> find_homes(const ir::Program& program, const ir::Routine& head);

/// Moves the outermost statements of `derived` that name such a global into helpers beside its home.
void move_to_homes(ir::Program& program, const std::string& derived, const ir::VarMap<ir::Routine>& homes);

/// `code`, or the call of a helper that runs it where the globals that `routine` cannot name are visible.
/// What `code` assigns is lost unless it is in `results`.
ir::Block run_at_home(ir::Program& program, const ir::Routine& routine, ir::Block code,
                      ir::VarSet results = {});

} // namespace ebbtide::transform
