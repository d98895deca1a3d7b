// Replaces records by their members, where nothing but generated code sees them.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// The members become plain variables, so they can be private to a loop, pooled, and kept in registers; a
/// routine that is given such a record becomes Generated. Records with inner handles stay, since they read
/// better so, unless their type is `must_dissolve`. Needs: spread_members. Throws ir::Refusal for a local
/// that must dissolve and cannot.
void dissolve_records(ir::Program& program, const std::string& head);

} // namespace ebbtide::transform
