// Which calls may meet each other.
#pragma once

#include "transform/derive/request.h"
#include "transform/mpi/operations.h"

namespace ebbtide::transform::mpi {

/// One call in the source.
struct Site {
    const Operation& operation;
    ir::Stmt call;
    std::shared_ptr<ir::Communication> communication;
};

/// By the key of the routine that it calls.
using Sites = std::map<std::string, Site>;

/// Sets `channels` and `is_always_derived`, and any `obstacle` that lies in what a call may meet.
void assign_channels(const ir::Program& program, const std::string& head, Mode mode, Sites& sites);

} // namespace ebbtide::transform::mpi
