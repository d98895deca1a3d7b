// What differentiating generated code takes beyond any other code. docs/hessians.md has the rules.
#pragma once

#include "ir/ir.h"
#include "transform/derive/request.h"

namespace ebbtide::transform {

class Shadows;

/// Whether the head reaches a tape or a time loop of generated code, which has a tangent but no adjoint.
bool reaches_tape(const ir::Program& program, const std::string& head);

/// Readies the generated code that the head reaches, and returns whether there is any. `source` is the whole
/// program. Comes before `prepare`. Throws ir::Refusal.
bool admit_generated_code(ir::Program& program, const ir::Program& source, const Request& request);

/// For an adjoint: takes out of the head what must wait until the reverse sweep is over, and returns it.
/// Throws ir::Refusal. Needs: `alias_class`.
ir::Block postpone_closings(ir::Program& program, const Request& request);

/// Adds the statement with its tangent, if it is a push, a pop or a service that carries a derivative, and
/// returns whether it is. Throws ir::Refusal.
bool add_runtime_tangent(const ir::Stmt& stmt, Shadows& shadows, ir::Block& out);

/// Takes out the marks that admit_generated_code made. Comes right after `derive`. Throws ir::Refusal.
void settle_generated_code(ir::Program& program, const Request& request);

} // namespace ebbtide::transform
