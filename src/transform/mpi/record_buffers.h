// Buffers of records and of complex numbers. Their shadows are one array for each field, so the runtime is
// given a map in place of a derivative.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Makes a member for every real in such a buffer, since a rank may pass on one that it never names. They
/// last as long as the result. For spread_members.
ir::VarSet name_buffer_fields(const ir::Program& program);

namespace mpi {

/// Whether the member lies in its root's own bytes, rather than behind a pointer.
bool lies_in_record(const ir::Var& member);

/// Whether its elements in one record of the root are side by side.
bool is_one_run(const ir::Var& member);

struct MappedField {
    ir::Var pattern; ///< The member of the parameter.
    ir::Expr member, shadow;
};

/// The map for the records from Address `records` on.
ir::Expr field_map(const ir::Expr& records, const std::vector<MappedField>& fields, ir::Language language);

} // namespace mpi
} // namespace ebbtide::transform
