// Tells the derivatives in a tangent from its values.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform::sparse {

bool is_derivative(const ir::Var& var);
/// Its outermost Loads of derivatives, each once.
std::vector<ir::Expr> derivatives_in(const ir::Expr& expr);

/// Sets `holds_derivative` on whatever else a derivative reaches, as in the tangent of a rule. Such a routine
/// gets a copy for each choice of arguments that are derivatives. Throws ir::Refusal if one has no source.
void mark_derivatives(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform::sparse
