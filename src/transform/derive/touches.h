// Tells a journal of what code is about to reach.
#pragma once

#include "analysis/effects.h"
#include "analysis/regions.h"

namespace ebbtide::transform {

/// Calls of Runtime::Touch for all that `stmt` will reach through `array`, if that can be told beforehand.
/// With `by_element`, they may take as long as the statement does.
std::optional<ir::Block> touches_of(const ir::Program& program, ir::Language language, const ir::Stmt& stmt,
                                    const ir::Var& array, analysis::Accesses accesses,
                                    const ir::Expr& journal, bool by_element = false);

} // namespace ebbtide::transform
