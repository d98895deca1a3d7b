// How Fortran divides a variable's dimensions among the parts of `mesh(b)%cell(i)%mom` or `wb(l)%at(i, j)`.
#pragma once

#include "ir/ir.h"

namespace ebbtide::emit::fortran {

/// The root, a field, or the component `at` of a slot, which holds an inner handle that has no owner.
struct Part {
    ir::Var var; ///< The root or the member that ends with this part.
    std::size_t first = 0;
    std::size_t end = 0;
    ir::Storage storage = ir::Storage::Value;
    bool is_slot = false;

    bool is_handle() const { return storage == ir::Storage::Pointer || storage == ir::Storage::Allocatable; }
};

std::vector<Part> parts_of(const ir::Var& var);
/// The one that has this dimension; the last if none has.
Part part_with(const ir::Var& var, std::size_t dimension);
/// The dimensions of `var` in [first, end) that Fortran writes: all but the unit ones.
std::vector<std::size_t> written_dimensions(const ir::Var& var, std::size_t first, std::size_t end);
std::size_t rank_of(const Part& part);
/// Whether one name, with all its subscripts, spells it.
bool is_plain(const ir::Var& var);
inline bool is_procedure(const ir::Var& var) {
    return var->object && var->object->form == ir::ObjectType::Form::Procedure;
}

/// How an Object of one type is given to a pointer or a dummy argument of another.
enum class Cast {
    None,
    Parent, ///< Its parent component is.
    Down,   ///< Under `select type`.
    Either, ///< The IR does not tell which extends which, so under a `select type` of a `class(*)`.
};
Cast cast_between(const ir::Var& source, const ir::Var& receiver);
/// `base`, or if that is too long for Fortran, its start and a hash of it. Only word characters are kept.
std::string fitted_name(const std::string& base);

} // namespace ebbtide::emit::fortran
