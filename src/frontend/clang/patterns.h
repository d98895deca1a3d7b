// Small questions about one node of the syntax tree, or one type.
#pragma once

#include "frontend/clang/syntax.h"

#include <functional>

namespace ebbtide::frontend::c {

/// Parents first. It does not enter types or initialisers of static variables.
bool any_node(const Node* node, const std::function<bool(const Node&)>& test);
bool is_increment(const Node& node);
const Node& without_casts(const Node& node);
bool is_null_pointer(const Node& node);
bool is_unary(const Node& node, const std::string& symbol);
/// The variable whose own storage holds this lvalue; null if a pointer leads to it.
const Declaration* container_of(const Node& object);
/// `void`, or pointers or arrays that lead to it.
bool ends_in_void(const Type& type);
/// A struct or a complex number.
bool is_record(const Type& type);
/// The type without its array dimensions.
const Type& leaf_of(const Type& type);
/// The name of the function that a Call names, or empty.
std::string callee_name(const Node& node);

} // namespace ebbtide::frontend::c
