#include "frontend/fortran/types.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

bool search(const Symbol& type, bool through_pointers, std::set<const Symbol*>& seen,
            const std::function<bool(const Symbol&)>& test) {
    if (!seen.insert(&type).second) return false;
    return test(type) || std::ranges::any_of(type.members, [&](const Symbol* part) {
               return part->type.derived && (through_pointers || !part->has("POINTER")) &&
                      search(*part->type.derived, through_pointers, seen, test);
           });
}

bool is_or_hides_real(const DataType& type) {
    return type.category == Category::Real || type.category == Category::Complex || type.is_polymorphic;
}

} // namespace

const Symbol* parent_type(const Symbol& type) {
    return !type.members.empty() && type.members.front()->has("ParentComp")
               ? type.members.front()->type.derived
               : nullptr;
}

const Symbol& root_type(const Symbol& type) {
    const Symbol* parent = parent_type(type);
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the tree owns every symbol
    return parent ? root_type(*parent) : type;
}

bool extends(const Symbol& type, const Symbol& ancestor) {
    const Symbol* parent = parent_type(type);
    return &type == &ancestor || (parent && extends(*parent, ancestor));
}

std::vector<const Symbol*> components_of(const Symbol& type) {
    const Symbol* parent = parent_type(type);
    std::vector<const Symbol*> components = parent ? components_of(*parent) : std::vector<const Symbol*>();
    components.insert(components.end(), type.members.begin() + (parent ? 1 : 0), type.members.end());
    return components;
}

const Symbol* find_binding(const Symbol& type, const std::string& name) {
    for (const Symbol* binding : type.bindings)
        if (binding->name == name) return binding;
    const Symbol* parent = parent_type(type);
    return parent ? find_binding(*parent, name) : nullptr;
}

bool is_builtin_type(const Symbol& type) { return type.name.starts_with("__builtin_"); }

bool holds_reals(const DataType& type) {
    std::set<const Symbol*> seen;
    return is_or_hides_real(type) ||
           (type.derived && search(*type.derived, true, seen, [](const Symbol& part) {
                return part.name == "__builtin_c_ptr" ||
                       std::ranges::any_of(
                           part.members, [](const Symbol* member) { return is_or_hides_real(member->type); });
            }));
}

bool any_part(const Symbol& type, const std::function<bool(const Symbol&)>& test) {
    std::set<const Symbol*> seen;
    return search(type, false, seen, test);
}

} // namespace ebbtide::frontend::fortran
