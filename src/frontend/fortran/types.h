// Questions about derived types.
#pragma once

#include "frontend/fortran/tree.h"

#include <functional>

namespace ebbtide::frontend::fortran {

const Symbol* parent_type(const Symbol& type);
/// The ancestor that has no parent, or `type`.
const Symbol& root_type(const Symbol& type);
/// Also if the two are the same.
bool extends(const Symbol& type, const Symbol& ancestor);
/// Inherited ones first, and without the parent components.
std::vector<const Symbol*> components_of(const Symbol& type);
/// Its own binding of that name, or else the one that it inherits.
const Symbol* find_binding(const Symbol& type, const std::string& name);
/// `c_ptr` and the like, whose components are the compiler's business.
bool is_builtin_type(const Symbol& type);
/// Whether a derivative could be in a value of this type, or be reached from it.
bool holds_reals(const DataType& type);
/// Whether `test` holds for `type`, an ancestor, or the type of a part that is not behind a pointer.
bool any_part(const Symbol& type, const std::function<bool(const Symbol&)>& test);

} // namespace ebbtide::frontend::fortran
