// The arguments of BINOMIAL-CKP.
#pragma once

#include "ir/reversal.h"
#include "transform/rules/directive_words.h"

namespace ebbtide::transform {

/// Sets `checkpoints` or `checkpoints_name` from `STEPS CHECKPOINTS FIRST`, before a loop of `routine`. The
/// other two are not needed. Returns whether it could.
bool read_checkpoint_count(const Directive& directive, const ir::Routine& routine, ir::Reversal& reversal);

/// The integer parameter or global of `routine` that has this name, or null.
ir::Var count_variable(const ir::Routine& routine, const std::string& name);

} // namespace ebbtide::transform
