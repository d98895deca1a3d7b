#include "frontend/clang/cxx/layout.h"

#include "frontend/clang/cxx/library.h"
#include "ir/build.h"

#include <algorithm>

namespace ebbtide::frontend::cxx {
namespace {

const Class& root_of(const Class& record) {
    const Class* root = &record;
    for (const Class* base : record.bases)
        if (base->is_polymorphic && root == &record) root = &root_of(*base);
    return *root;
}

void add_with_bases(const Class& record, std::vector<const Class*>& all) {
    for (const Class* base : record.bases) add_with_bases(*base, all);
    if (std::ranges::count(all, &record) == 0) all.push_back(&record);
}

bool is_empty(const Class& record) {
    return record.is_complete && !record.is_polymorphic &&
           std::ranges::all_of(record.bases, [](const Class* base) { return is_empty(*base); }) &&
           std::ranges::all_of(record.fields, [](const Field& field) { return cxx::is_empty(*field.type); });
}

bool needs_destruction(const Class& record) {
    return record.destructor || record.is_polymorphic ||
           std::ranges::any_of(record.bases, [](const Class* base) { return needs_destruction(*base); }) ||
           std::ranges::any_of(record.fields,
                               [](const Field& field) { return cxx::needs_destruction(*field.type); });
}

/// The name and the access of a field of the library, in an object of the real library.
std::optional<std::pair<std::string, std::string>> library_field(const Field& field) {
    static const std::map<std::string, std::pair<std::string, std::string>> known{
        {"vector::elements", {"data", "$0.data()"}},
        {"vector::count", {"size", "(long)$0.size()"}},
        {"vector::room", {"capacity", "(long)$0.capacity()"}},
        {"array::_M_elems", {"data", "$0.data()"}},
        {"span::_M_ptr", {"data", "$0.data()"}},
        {"unique_ptr::target", {"get", "$0.get()"}},
        {"shared_ptr::target", {"get", "$0.get()"}}};
    const auto found = known.find(field.owner->name + "::" + field.name);
    if (field.owner->is_library && found != known.end()) return found->second;
    if (field.owner->is_library && field.owner->name == "complex")
        return {{field.name, "((" + field.type->spelling + " *)&$0)[" + (field.name == "re" ? "0]" : "1]")}};
    return std::nullopt;
}

/// Makes `opened(tag())` give the address of `member`, which an explicit instantiation may name though it is
/// private. `aliases` define its type, `pointer`.
std::string opener(const std::string& tag, const std::string& aliases, const std::string& member) {
    return "struct " + tag + " {\n" + aliases + "    friend pointer opened(" + tag +
           ");\n};\ntemplate <class Tag, typename Tag::pointer member> struct " + tag +
           "_key {\n    friend typename Tag::pointer opened(Tag) { return member; }\n};\ntemplate struct " +
           tag + "_key<" + tag + ", &" + member + ">;\n";
}

std::string helper(const std::string& name, const std::string& member, const std::string& text) {
    return "// " + name + " reaches " + member + ".\nnamespace {\n" + text + "}\n\n";
}

/// Defines a function that reaches a field which is not public.
std::string field_helper(const Field& field, const std::string& name) {
    const Type& type = referred(*field.type);
    const std::string& owner = field.owner->spelling;
    const std::string held = (type.is_const ? "const " : "") + type.spelling;
    const std::string tag = as_identifier(owner + "_") + name, member = owner + "::" + field.name;
    const std::string signature = name + "(const " + owner + " &object)\n{\n    return ";
    // No pointer to a member leads to a reference.
    if (field.type->kind == Type::Reference)
        return helper(name, member,
                      "inline " + held + " *" + signature + "*(" + held +
                          " *const *)((const char *)&object + " + std::to_string(field.offset) + ");\n}\n");
    return helper(
        name, member,
        opener(tag, "    using type = " + held + ";\n    using pointer = type " + owner + "::*;\n", member) +
            "inline " + tag + "::type &" + signature + "const_cast<" + owner + " &>(object).*opened(" + tag +
            "());\n}\n");
}

/// Open MPI's handles point at such structs. As in C, a pointer to one is then just a value.
bool is_behind_mpi_handle(const Type& type) {
    return type.kind == Type::Foreign && type.bytes == 0 && type.spelling.starts_with("ompi_");
}

} // namespace

bool derives_from(const Class& record, const Class& base) {
    return &record == &base ||
           std::ranges::any_of(record.bases, [&](const Class* next) { return derives_from(*next, base); });
}

bool is_empty(const Type& type) { return type.kind == Type::Record && is_empty(*type.record); }

bool needs_destruction(const Type& type) {
    if (type.kind == Type::Array) return needs_destruction(*type.element);
    // A file is closed; the other foreign objects can wait for the end of the routine.
    if (type.kind == Type::Foreign)
        return type.spelling.starts_with("std::basic_") &&
               type.spelling.find("fstream<") != std::string::npos;
    return type.kind == Type::Record && needs_destruction(*type.record);
}

bool is_c_type(const Type& type) {
    if (type.kind == Type::Callable)
        return is_c_type(*type.element) &&
               std::ranges::all_of(type.parameters, [](const Type* p) { return is_c_type(*p); });
    if (type.kind != Type::Pointer && type.kind != Type::Array)
        return type.kind == Type::Void || type.kind == Type::Scalar;
    const Type& element = *type.element;
    if (element.kind == Type::Foreign) return element.spelling.find("::") == std::string::npos;
    return element.kind == Type::Record
               ? element.record->is_plain && element.record->bases.empty() && !element.record->is_library
               : is_c_type(element);
}

bool is_vector(const Type& type) {
    return type.kind == Type::Record && type.record->is_library && type.record->name == "vector";
}

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the tree owns every type
const Type& referred(const Type& type) { return type.kind == Type::Reference ? *type.element : type; }

Layouts::Layouts(const Tree& tree, c::Unit& owner)
    : owner_(owner), void_(&owner.types.emplace_back(c::Type{.kind = c::Type::Void, .spelling = "void"})) {
    // In the order of the source, since the keys hold paths.
    for (const auto& [key, record] : tree.classes)
        if (record.is_polymorphic) polymorphic_.push_back(&record);
    std::ranges::stable_sort(polymorphic_, {}, [](const Class* record) { return record->position.line; });
    for (const Class* record : polymorphic_) numbers_.emplace(record, static_cast<int>(numbers_.size()) + 1);
    for (const auto& [key, function] : tree.functions)
        if (function.is_address_taken) address_taken_.push_back(&function);
}

std::vector<const Class*> Layouts::descendants(const Class& record) const {
    std::vector<const Class*> found;
    for (const Class* other : polymorphic_)
        if (derives_from(*other, record)) found.push_back(other);
    return found;
}

std::vector<const Function*> Layouts::targets(const Type& callable) const {
    const auto same = [](const Type* a, const Type* b) { return a->spelling == b->spelling; };
    std::vector<const Function*> found;
    for (const Function* function : address_taken_)
        if (same(function->type->element, callable.element) &&
            std::ranges::equal(function->type->parameters, callable.parameters, same))
            found.push_back(function);
    return found;
}

bool Layouts::is_numbered(const Type& callable) const {
    return callable.kind == Type::Callable &&
           (!is_c_type(callable) || std::ranges::any_of(targets(callable), [](const Function* f) {
               return f->is_hidden || (f->is_library && f->body);
           }));
}

const c::Type* Layouts::scalar(ir::Type type) {
    static const char* const names[] = {"bool",          "signed char",   "short",          "int",
                                        "long",          "unsigned char", "unsigned short", "unsigned int",
                                        "unsigned long", "float",         "double"};
    const c::Type*& known = scalars_[type];
    if (!known)
        known = &owner_.types.emplace_back(c::Type{.kind = c::Type::Scalar,
                                                   .scalar = type,
                                                   .spelling = names[static_cast<int>(type)],
                                                   .bytes = ir::bytes_of(type)});
    return known;
}

const c::Type* Layouts::pointer_to(const c::Type* element) {
    const c::Type*& known = pointers_[element];
    if (!known)
        known = &owner_.types.emplace_back(
            c::Type{.kind = c::Type::Pointer,
                    .element = element,
                    .spelling = (element->is_const ? "const " : "") + element->spelling + " *",
                    .bytes = 8});
    return known;
}

const c::Type* Layouts::constant(const c::Type* type) {
    if (type->is_const) return type;
    c::Type& copy = owner_.types.emplace_back(*type);
    copy.is_const = true;
    if (type->kind == c::Type::Array) copy.element = constant(type->element);
    if (type->kind == c::Type::Struct) fields_[&copy] = fields_.at(type);
    return &copy;
}

const c::Type* Layouts::array_of(const c::Type* element, std::int64_t count, const c::Node* extent) {
    return &owner_.types.emplace_back(
        c::Type{.kind = c::Type::Array,
                .element = element,
                .count = count,
                .extent = extent,
                .spelling = element->spelling + "[" + (count < 0 ? "" : std::to_string(count)) + "]",
                .bytes = std::max<std::int64_t>(count, 0) * element->bytes});
}

/// Only what a pointer leads to is const, because constructors assign to the rest.
const c::Type* Layouts::of(const Type& type) {
    if (const auto known = types_.find(&type); known != types_.end()) return known->second;
    const c::Type* made = void_;
    if (type.kind == Type::Record) {
        made = of(root_of(*type.record), false);
    } else if (type.kind == Type::Array) {
        made = array_of(of(*type.element), type.count, nullptr);
    } else if (is_numbered(type) ||
               (type.element && type.kind != Type::Callable && is_numbered(*type.element))) {
        made = scalar(ir::Type::I32);
    } else if (type.kind == Type::Pointer || type.kind == Type::Reference) {
        const Type& element = *type.element;
        made = pointer_to(element.kind == Type::Record ? of(root_of(*element.record), element.is_const)
                          : element.is_const           ? constant(of(element))
                                                       : of(element));
    } else if (type.kind != Type::Void) {
        const c::Type::Kind kind = type.kind == Type::Scalar     ? c::Type::Scalar
                                   : type.kind == Type::Callable ? c::Type::Function
                                   : is_behind_mpi_handle(type)  ? c::Type::Struct
                                                                 : c::Type::Other;
        made = &owner_.types.emplace_back(
            c::Type{.kind = kind,
                    .scalar = type.scalar,
                    .spelling = type.kind == Type::Scalar ? type.bare_spelling : type.spelling,
                    .bytes = type.bytes});
    }
    return types_[&type] = made;
}

const c::Type* Layouts::as_declared(const Type& type) {
    if (type.kind == Type::Record) return of(*type.record, type.is_const);
    const bool leads_to_record =
        (type.kind == Type::Pointer || type.kind == Type::Reference) && type.element->kind == Type::Record;
    return leads_to_record ? pointer_to(as_declared(*type.element)) : of(type);
}

const c::Type* Layouts::of(const Class& record, bool is_const) {
    const c::Type*& known = records_[{&record, is_const}];
    if (known) return known;
    c::Type& to = owner_.types.emplace_back(c::Type{.kind = c::Type::Struct,
                                                    .is_const = is_const,
                                                    .spelling = record.spelling,
                                                    .bytes = record.bytes,
                                                    .position = record.position,
                                                    .must_dissolve = !record.is_plain});
    known = &to;
    fields_[&to];
    std::vector<const Class*> owners;
    add_with_bases(record, owners);
    if (record.is_polymorphic) {
        std::string test;
        for (const Class* other : descendants(record)) {
            add_with_bases(*other, owners);
            if (other->has_name && !other->is_abstract)
                test += "typeid($0) == typeid(" + other->spelling + ") ? " +
                        std::to_string(number_of(*other)) + " : ";
        }
        to.fields.push_back({"class_number", scalar(ir::Type::I32), "(" + test + "0)"});
        to.declarations.emplace_back("#include <typeinfo>\n");
        fields_[&to].push_back(nullptr);
    }
    for (const Class* owner : owners) add_fields(*owner, record, to);
    return &to;
}

/// Whether an object of this type has one of the hierarchy of `root` inside it.
bool Layouts::holds(const Type& type, const Class& root, std::set<const Class*>& seen) const {
    if (type.kind == Type::Array) return holds(*type.element, root, seen);
    if (type.kind != Type::Record) return false;
    const Class& held = root_of(*type.record);
    if (&held == &root) return true;
    if (!seen.insert(&held).second) return false;
    std::vector<const Class*> owners;
    add_with_bases(held, owners);
    for (const Class* other : descendants(held)) add_with_bases(*other, owners);
    return std::ranges::any_of(owners, [&](const Class* owner) {
        return std::ranges::any_of(owner->fields,
                                   [&](const Field& field) { return holds(*field.type, root, seen); });
    });
}

void Layouts::add_fields(const Class& owner, const Class& record, c::Type& to) {
    for (const Field& field : owner.fields) {
        if (is_empty(*field.type)) continue;
        std::set<const Class*> seen;
        if (record.is_polymorphic && holds(*field.type, root_of(record), seen)) {
            to.has_hidden_fields = true;
            continue;
        }
        const auto modelled = library_field(field);
        std::string name = modelled ? modelled->first : field.name.empty() ? "anonymous" : field.name;
        if (owner.is_library && name.starts_with("_M_")) name.erase(0, 3);
        while (std::ranges::count(to.fields, name, &c::Field::name) > 0) name += "_";
        const c::Type* type = of(*field.type);
        std::string access = modelled ? modelled->second : access_of(field, record, to);
        if (access == "$0." + name) access.clear();
        to.fields.push_back({name, type, access, field.is_bit_field});
        fields_[&to].push_back(&field);
    }
}

std::string Layouts::access_of(const Field& field, const Class& record, c::Type& to) const {
    const Class& owner = *field.owner;
    const Type& type = *field.type;
    // A cast in C's style also reaches a private base.
    std::string object = &owner == &record ? "$0" : "((" + owner.spelling + " &)$0)";
    if (field.name.empty()) return object;
    std::string access = object + "." + field.name;
    if (type.kind == Type::Reference) access = "(&" + access + ")";
    if (!field.is_public && owner.has_name) {
        const std::string name = "private_" + field.name.substr(0, field.name.find_last_not_of('_') + 1);
        to.declarations.push_back(field_helper(field, name));
        access = name + "(" + object + ")";
    }
    return type.is_enum && !field.is_bit_field ? "((" + type.bare_spelling + " &)" + access + ")" : access;
}

std::string Layouts::opened_call(const Function& method) {
    const Class& owner = *method.self->record;
    const std::string tag = "private_" + as_identifier(method.title + method.signature);
    const std::string text = helper(tag, method.title,
                                    opener(tag,
                                           "    using result = " + method.type->element->spelling +
                                               ";\n    using pointer = result (" + owner.spelling + "::*)" +
                                               method.signature + ";\n",
                                           method.title));
    for (const bool is_const : {false, true})
        const_cast<c::Type*>(of(owner, is_const))->declarations.push_back(text);
    return "(($0)->*opened(" + tag + "()))" +
           method.call_text.substr(method.call_text.find('(', method.call_text.find("->")));
}

std::int64_t Layouts::index_of(const c::Type& record, const Field* field) const {
    const auto fields = fields_.find(&record);
    if (fields == fields_.end()) return -1;
    const auto found = std::ranges::find(fields->second, field);
    return found == fields->second.end() ? -1 : found - fields->second.begin();
}

} // namespace ebbtide::frontend::cxx
