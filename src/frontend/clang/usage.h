// How a function uses each of its variables, which decides how they are represented.
#pragma once

#include "frontend/clang/patterns.h"

namespace ebbtide::frontend::c {

class Flows;

struct Use {
    bool is_assigned = false;   ///< After its declaration; of a struct, in whole or in part.
    bool address_taken = false; ///< Of the variable or of one of its fields.
    bool is_freed = false;
    bool is_only_indexed = true; ///< An array or pointer of which the function only reads elements.
    bool is_passed_on = false;   ///< An array or pointer that is used other than by a subscript.
    bool has_varying_subscript = false;
    std::int64_t largest_constant_subscript = -1;
    /// Of a pointer that only ever points into one variable, and so is an integer offset: that variable.
    /// A parameter that walks along its own argument is its own base.
    const Declaration* base = nullptr;
    /// Of a pointer: it is only stepped after its initialiser, so it stays in one array.
    bool keeps_array = true;
    /// While it is in scope, no pointer that its initialiser may have followed is changed.
    bool is_undisturbed = false;
    bool is_argument = false; ///< Of a struct: it is passed by value.
    /// Of a pointer to pointers, or an array of those, that only ever holds the addresses of known variables
    /// and fields: those `&` nodes. It is then an integer, which numbers them from 1.
    std::vector<const Node*> targets;
};
using Usage = std::map<const Declaration*, Use>;

Usage usage_of(const Function& function, const Flows& flows);

} // namespace ebbtide::frontend::c
