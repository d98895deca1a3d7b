// The C type that stands for each type of C++.
//
// A class is a struct with the fields of its bases and its own. All the classes of a hierarchy with virtual
// functions are one struct, which has the fields of each and a number that tells which class it holds.
#pragma once

#include "frontend/clang/cxx/tree.h"
#include "frontend/clang/syntax.h"

namespace ebbtide::frontend::cxx {

class Layouts {
public:
    Layouts(const Tree& tree, c::Unit& owner);

    /// A reference is a pointer.
    const c::Type* of(const Type& type);
    /// For a parameter, whose class must be spelled as it is declared.
    const c::Type* as_declared(const Type& type);
    const c::Type* scalar(ir::Type type);
    const c::Type* nothing() const { return void_; }
    const c::Type* pointer_to(const c::Type* element);
    const c::Type* constant(const c::Type* type);
    const c::Type* array_of(const c::Type* element, std::int64_t count, const c::Node* extent);

    /// Null stands for the number of the class.
    const Field* field_at(const c::Type& record, std::int64_t index) const {
        return fields_.at(&record).at(index);
    }
    /// -1 if it has no such field.
    std::int64_t index_of(const c::Type& record, const Field* field) const;
    int number_of(const Class& record) const { return numbers_.at(&record); }
    /// The `call_text` of a method that is not public.
    std::string opened_call(const Function& method);
    /// The class itself too.
    std::vector<const Class*> descendants(const Class& record) const;

    /// Whether a pointer to such a function is its number, since C could not call it.
    bool is_numbered(const Type& callable) const;
    /// Those that such a pointer may lead to, numbered from 1.
    std::vector<const Function*> targets(const Type& callable) const;

private:
    const c::Type* of(const Class& record, bool is_const);
    bool holds(const Type& type, const Class& root, std::set<const Class*>& seen) const;
    void add_fields(const Class& owner, const Class& record, c::Type& to);
    std::string access_of(const Field& field, const Class& record, c::Type& to) const;

    c::Unit& owner_;
    const c::Type* void_;
    std::map<const Type*, const c::Type*> types_;
    std::map<std::pair<const Class*, bool>, const c::Type*> records_;
    std::map<ir::Type, const c::Type*> scalars_;
    std::map<const c::Type*, const c::Type*> pointers_;
    std::map<const c::Type*, std::vector<const Field*>> fields_;
    std::map<const Class*, int> numbers_;
    std::vector<const Class*> polymorphic_;
    std::vector<const Function*> address_taken_;
};

bool derives_from(const Class& record, const Class& base);
/// Whether it has no data at all, as a tag or a lambda without captures.
bool is_empty(const Type& type);
bool needs_destruction(const Type& type);
/// Numbers, pointers, and pointers to what C has too.
bool is_c_type(const Type& type);
bool is_vector(const Type& type);
const Type& referred(const Type& type);

} // namespace ebbtide::frontend::cxx
