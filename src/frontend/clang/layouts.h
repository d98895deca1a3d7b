// C's types as the shapes, links and object types of IR variables.
#pragma once

#include "frontend/clang/flows.h"

namespace ebbtide::frontend::c {

class Layouts {
public:
    Layouts(const Linker& linker, const Flows& flows) : linker_(linker), flows_(flows) {}

    /// Makes each element of `variable` an object of `type`, by adding dimensions and links. A `void *`
    /// points to `void_pointee`, or is an Object if that is null. False if a length is not a constant.
    bool lay_out(const Type& type, const Type* void_pointee, ir::Variable& variable);
    /// The same for a global or a field, which is declared by the user's text and so must be spelled as it.
    bool lay_out_declared(const Type& type, Slot slot, ir::Variable& variable);

    /// What a `void *` global or field points to; null if that is not known.
    const Type* declared_pointee(Slot slot) const;
    /// A type for the elements of a variable, if they are reached by `rank` subscripts; otherwise null.
    const Type* element_type(const ir::Var& var, std::size_t rank) const;

    /// Those of a struct; `re` and `im` of a complex number.
    const std::vector<Field>& fields(const Type& record);
    /// The pattern of the members for this field; null if the IR cannot have it.
    ir::Var field(const Type& record, std::size_t k);
    /// The size of what the first `rank` subscripts of the variable select; 0 if that is not known.
    int bytes_of(const ir::Var& var, std::size_t rank) const;

private:
    struct Object {
        std::shared_ptr<ir::ObjectType> type;
        std::vector<Field> parts;    ///< Of a complex number.
        std::vector<ir::Var> fields; ///< By their number in the source.
    };
    const Object& object(const Type& type);

    const Linker& linker_;
    const Flows& flows_;
    std::map<std::pair<const Type*, std::string>, Object> objects_;
    std::map<const ir::ObjectType*, const Type*> types_;
    std::map<std::pair<ir::Type, std::string>, const Type*> scalars_; ///< By their Variable::spelling too.
};

ir::Dimension unbounded_dimension();
ir::Dimension dimension_of(const ir::Expr& extent);
/// Gives a scalar a dimension that C does not write, so that a handle can point at it.
void add_unit_dimension(ir::Variable& scalar);
/// Letters, digits and underscores that recall `text`.
std::string identifier_for(const std::string& text);

} // namespace ebbtide::frontend::c
