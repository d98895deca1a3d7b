// The table of MPI's routines.
#pragma once

#include "ir/communication.h"

#include <string_view>

namespace ebbtide::transform::mpi {

struct Operation {
    std::string_view name; ///< In lower case, without `mpi_`.
    ir::Communication::Role role;
    /// A letter for each argument, without Fortran's last:
    ///   S, R, B  a buffer that is sent, received into, or both
    ///   c, n, v  its count in all; for each rank; as an array, which `d`, the displacements, follow
    ///   t p g m  datatype, peer, tag, communicator
    ///   o r      operator, root
    ///   q s      request or requests, status or statuses
    ///   i x      anything else that is read, or written
    std::string_view arguments;
    bool has_rule = true;

    bool has(char letter) const { return arguments.find(letter) != std::string_view::npos; }
    /// The first such argument from `start` on; npos if there is none.
    std::size_t find(char letter, std::size_t start = 0) const { return arguments.find(letter, start); }
    bool is_buffer(std::size_t k) const {
        return arguments[k] == 'S' || arguments[k] == 'R' || arguments[k] == 'B';
    }
    bool is_persistent() const { return name.ends_with("_init"); }
};

/// In lower case, without `mpi_` or the suffix of a specific procedure. Empty unless it is named like MPI's.
std::string operation_name(const ir::Routine& routine);

/// Null if the table has no such row.
const Operation* operation_named(std::string_view name);

/// The name of the constant or variable of MPI's that an argument is, in lower case; else empty.
std::string constant_name(const ir::Expr& argument);

} // namespace ebbtide::transform::mpi
