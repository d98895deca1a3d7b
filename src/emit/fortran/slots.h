// Fortran has no array of pointers, so an inner handle that has no owner is the component of a generated
// type.
#pragma once

#include "emit/emit.h"
#include "emit/writer.h"

#include <tuple>

namespace ebbtide::emit::fortran {

struct Slot {
    std::string name;
    /// The module of the user's type that it leads to, which then holds it too; or one of its own.
    std::string module;
    bool has_own_module = true;
    ir::Snippet element; ///< The type of what its handle reaches.
    std::string handle;  ///< `pointer :: at(:) => null()`
    int depth = 0;       ///< How many slots lie behind it.

    ir::Snippet spelling() const { return {"type(" + name + ")", {{module, name}}}; }
    bool operator<(const Slot& other) const {
        return std::tie(depth, module, name) < std::tie(other.depth, other.module, other.name);
    }
};

/// What declares a pointer to such an Object.
ir::Snippet pointee_spelling(const ir::ObjectType& type);
/// The slots of `var`, outermost first.
std::vector<Slot> slots_of(const ir::Var& var, const ir::Program& program);
void write_slot(const Slot& slot, Writer& out);
/// Of one that has its own module.
OutputFile slot_file(const Slot& slot);

} // namespace ebbtide::emit::fortran
