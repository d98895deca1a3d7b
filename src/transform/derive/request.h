// What to differentiate.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

enum class Mode { Tangent, Adjoint };

struct Request {
    Mode mode = Mode::Adjoint;
    std::string head;        ///< A key of Program::routines.
    ir::VarSet wrt;          ///< Real parameters of the head, and globals.
    ir::VarSet of;           ///< The same, and its result.
    bool keep_value = false; ///< The adjoint also leaves the original outputs valid.
    std::int64_t memory = 0; ///< The most bytes that the reverse sweep may store, if the user said.
};

} // namespace ebbtide::transform
