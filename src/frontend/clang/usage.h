// How a function uses each of its variables, which decides how they are represented.
#pragma once

#include "frontend/clang/syntax.h"

#include <functional>

namespace ebbtide::frontend::c {

struct Use {
    bool is_assigned = false;   ///< After its declaration.
    bool address_taken = false; ///< Of the variable or of one of its fields.
    bool is_freed = false;
    bool is_only_indexed = true; ///< An array or pointer of which the function only reads elements.
    bool is_passed_on = false;   ///< An array or pointer that is used other than by a subscript.
    bool has_varying_subscript = false;
    std::int64_t largest_constant_subscript = -1;
    /// Of a pointer that only ever points into one variable, and so is an integer offset: that variable.
    /// A parameter that walks along its own argument is its own base.
    const Declaration* base = nullptr;
};
using Usage = std::map<const Declaration*, Use>;

Usage usage_of(const Function& function);

/// Parents first. It does not enter types or initialisers of static variables.
bool any_node(const Node* node, const std::function<bool(const Node&)>& test);
bool is_increment(const Node& node);
const Node& without_casts(const Node& node);
bool is_null_pointer(const Node& node);
/// The type without its array dimensions.
const Type& leaf_of(const Type& type);
/// The name of the function that a Call names, or empty.
std::string callee_name(const Node& node);

} // namespace ebbtide::frontend::c
