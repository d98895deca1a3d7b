// What to differentiate.
#pragma once

#include "ir/ir.h"
#include "ir/target.h"

namespace ebbtide::transform {

enum class Mode { Tangent, Adjoint };

struct Request {
    Mode mode = Mode::Adjoint;
    std::string head;        ///< A key of Program::routines.
    ir::VarSet wrt;          ///< Real parameters of the head, and globals.
    ir::VarSet of;           ///< The same, and its result.
    bool keep_value = false; ///< The adjoint also leaves the original outputs valid.
    std::int64_t memory = 0; ///< The most bytes that the reverse sweep may store, if the user said.
    int directions = 1;      ///< Each derivative has this many components.
    bool profile = false;    ///< The derivative reports its time and storage for each source loop.
    ir::Target target = ir::Target::Cpu;
    bool is_port = false;      ///< The head itself is wanted, and no derivative.
    bool names_target = false; ///< The result's name ends in the target's, as a port's always does.
    bool is_tunable = false;   ///< Its kernels can be captured, and have variants that wisdom chooses among.
    bool flushes_denormals = false;
    /// By the name of a C array: how many elements the user says it has, as an expression on entry.
    std::map<std::string, std::string> lengths;
};

} // namespace ebbtide::transform
