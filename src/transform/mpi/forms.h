// The calls of runtime/ebbtide_mpi.h that stand for the user's.
#pragma once

#include "ir/communication.h"

#include <functional>

namespace ebbtide::transform {

/// The Address of a buffer's derivative, or null if it has none there.
using BufferDerivative = std::function<ir::Expr(const ir::Expr& buffer, const ir::Communication::Buffer&)>;

/// The call in that form, and what sets its error code. The form's routine is added to the program.
/// `derivative` and `tape` may be null for a form that takes none.
ir::Block in_form(ir::Program& program, const ir::Stmt& call, ir::Communication::Form form,
                  const BufferDerivative& derivative = nullptr, const ir::Var& tape = nullptr);

/// Whether a passive call must go through the runtime to be repeated.
bool has_plain_form(const ir::Communication& call);

/// A call of `ebbtide_mpi_NAME`, which takes numbers.
ir::Stmt frame_call(ir::Program& program, ir::Language language, const std::string& name,
                    std::vector<ir::Expr> arguments = {});

/// What stands between the sweeps of an adjoint whose forward sweep is `forward`.
ir::Block turn_after(ir::Program& program, ir::Language language, const ir::Block& forward);

/// Has the runtime begin and end with the head, if its derivative calls the runtime in MPI's place.
void enclose_messages(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
