// Finds the members that each record needs, from those that the source names.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Whether it is a record or a complex number, or an array of them.
bool has_fields(const ir::Var& var);
bool is_record(const ir::Expr& expr);

/// Whether the arguments of `call` line up with its callee's own parameters, records with records.
bool passes_records_plainly(const ir::Program& program, const ir::Stmt& call);

/// Makes members until each record has those of the records that it is passed to, assigned to or from, or
/// bound to. Members exist only while something holds them, so they are returned. A routine that would need
/// them without end is made `unsupported`.
ir::VarSet close_members(ir::Program& program, const std::vector<std::string>& keys);

} // namespace ebbtide::transform
