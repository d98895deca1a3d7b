// What the user must write for a rule.
#pragma once

#include "transform/derive/request.h"

namespace ebbtide::transform {

/// The parameters and result of the `g_d` or `g_b` that `rule` asks of `routine`.
ir::Routine signature_for(const ir::Routine& routine, const ir::Rule& rule, Mode mode);

/// That routine as source text, with a comment for a body.
std::string skeleton_of(const ir::Routine& routine, const ir::Rule& rule, Mode mode);

} // namespace ebbtide::transform
