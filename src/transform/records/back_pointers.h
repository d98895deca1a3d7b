// Pointers from a part of a record back to that record, as `solver->flux->solver` is.
#pragma once

#include "ir/ir.h"

namespace ebbtide::transform {

/// Makes the head name what lies behind such a pointer by its direct path, so that one array is one variable.
/// The head then tests the pointer, and stops if it leads elsewhere. A pointer that is passive, or whose
/// field is among the `named`, is taken to lead to another record. Needs: spread members.
void follow_back_pointers(ir::Program& program, const std::string& head, const std::set<std::string>& named);

/// Refuses each back pointer that is left, if a derivative or a new value would pass under one of two names.
void refuse_back_pointers(const ir::Routine& head, const ir::VarSet& listed, const ir::VarSet& active,
                          const ir::VarSet& written);

} // namespace ebbtide::transform
