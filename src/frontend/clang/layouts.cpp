#include "frontend/clang/layouts.h"

#include "frontend/clang/usage.h"
#include "ir/build.h"

#include <cctype>
#include <utility>

namespace ebbtide::frontend::c {
namespace {

ir::ObjectType::Form form_of(const Type& type) {
    using Form = ir::ObjectType::Form;
    if (type.kind == Type::Pointer && type.element->kind == Type::Function) return Form::Procedure;
    return type.kind == Type::Struct    ? Form::Record
           : type.kind == Type::Complex ? Form::Complex
                                        : Form::Other;
}

bool is_unnamed(const Type& type) { return type.spelling.find("(unnamed") != std::string::npos; }

/// A field's type that has no name is spelled through the field, and so are those of its own fields.
void name_field_types(const ir::ObjectType& record) {
    for (const ir::Var& field : record.fields) {
        if (!field->object || !field->access.empty() ||
            field->object->spelling.text.find("(unnamed") == std::string::npos)
            continue;
        std::string lvalue = "((" + record.spelling.text + " *)0)->" + field->name;
        for (std::size_t d = field->unit_dimensions.size(); d < field->shape.size(); ++d) lvalue += "[0]";
        auto& type = const_cast<ir::ObjectType&>(*field->object);
        type.spelling.text = "__typeof__(" + lvalue + ")";
        type.name = field->name;
        type.must_dissolve = false;
        name_field_types(type);
    }
}

} // namespace

bool Layouts::lay_out(const Type& type, const Type* void_pointee, ir::Variable& variable) {
    const Type* level = &type;
    for (;; level = level->element) {
        if (level->kind == Type::Void && void_pointee) level = std::exchange(void_pointee, nullptr);
        if (level->kind == Type::Array) {
            const bool is_declared_elsewhere = !level->extent && variable.scope == ir::Scope::Global;
            if (level->count <= 0 && !is_declared_elsewhere) return false;
            variable.shape.push_back(level->count < 0 ? unbounded_dimension()
                                                      : dimension_of(ir::integer(level->count)));
        } else if (level->kind == Type::Pointer &&
                   (flows_.is_followed(*level) || (level->element->kind == Type::Void && void_pointee))) {
            if (variable.shape.empty())
                variable.storage = ir::Storage::Pointer;
            else
                variable.links.push_back({static_cast<int>(variable.shape.size())});
            variable.shape.push_back(unbounded_dimension());
            variable.intent = level->element->is_const ? ir::Intent::In : ir::Intent::Unknown;
        } else {
            break;
        }
    }
    if (level->kind == Type::Void || level->kind == Type::Function) return false;
    if (level->kind == Type::Scalar) {
        variable.type = level->scalar;
        const bool is_ambiguous = level->spelling == "char" || level->spelling.ends_with("long long");
        if (is_ambiguous) variable.spelling = level->spelling;
        if (const Type*& known = scalars_[{level->scalar, variable.spelling}]; !known || known->is_const)
            known = level;
    } else {
        variable.type = ir::Type::Object;
        variable.object = object(*level).type;
    }
    return true;
}

bool Layouts::lay_out_declared(const Type& type, Slot slot, ir::Variable& variable) {
    const Type* pointee = ends_in_void(type) ? declared_pointee(slot) : nullptr;
    if (!lay_out(type, pointee, variable)) return false;
    if (pointee) variable.spelling = "void";
    if (variable.shape.empty() && flows_.escapes(slot)) add_unit_dimension(variable);
    return true;
}

const Type* Layouts::declared_pointee(Slot slot) const {
    const Type* pointee = flows_.converted_to(slot) ? flows_.converted_to(slot) : flows_.likely_pointee(slot);
    const bool is_usable = pointee && pointee->kind != Type::Pointer &&
                           flows_.is_followed({.kind = Type::Pointer, .element = pointee});
    return is_usable ? pointee : nullptr;
}

const Type* Layouts::element_type(const ir::Var& var, std::size_t rank) const {
    if (rank < var->shape.size()) return nullptr;
    if (var->object) return types_.at(var->object.get());
    const auto found = scalars_.find({var->type, var->spelling == "void" ? "" : var->spelling});
    return found == scalars_.end() ? nullptr : found->second;
}

const Layouts::Object& Layouts::object(const Type& given) {
    const Type& type = linker_.definition(given);
    const auto [entry, is_new] =
        objects_.try_emplace({type.kind == Type::Struct ? &type : nullptr, type.spelling});
    Object& object = entry->second;
    if (!is_new) return object;
    object.type = std::make_shared<ir::ObjectType>(
        ir::ObjectType{.form = form_of(type),
                       .name = identifier_for(type.spelling),
                       .spelling = {.text = ir::escaped(type.spelling), .declarations = type.declarations},
                       .has_hidden_fields = type.has_hidden_fields,
                       .must_dissolve = type.must_dissolve,
                       .position = type.position});
    types_[object.type.get()] = &type;
    if (!is_record(type)) return object;
    if (type.kind == Type::Complex)
        object.parts = {{"re", type.element, "__real__ $0"}, {"im", type.element, "__imag__ $0"}};
    for (const Field& field : type.kind == Type::Complex ? object.parts : type.fields) {
        ir::Variable pattern{.name = field.name.empty() ? "part" : field.name, .position = type.position};
        pattern.access = field.name.empty() && field.access.empty() ? "$0" : field.access;
        const bool is_padding = field.name.empty() && field.is_bit_field;
        const bool fits = !is_padding && lay_out_declared(*field.type, &field, pattern);
        object.fields.push_back(fits ? ir::make_variable(std::move(pattern)) : nullptr);
        if (fits) object.type->fields.push_back(object.fields.back());
        object.type->has_hidden_fields |= !fits && !is_padding;
    }
    if (!type.must_dissolve && !is_unnamed(type)) name_field_types(*object.type);
    return object;
}

const std::vector<Field>& Layouts::fields(const Type& record) {
    return record.kind == Type::Complex ? object(record).parts : linker_.definition(record).fields;
}

ir::Var Layouts::field(const Type& record, std::size_t k) { return object(record).fields.at(k); }

int Layouts::bytes_of(const ir::Var& var, std::size_t rank) const {
    if (rank < var->shape.size()) return sizeof(void*);
    if (!var->object) return ir::bytes_of(var->type);
    const Type& type = *types_.at(var->object.get());
    const bool has_open_end = !type.fields.empty() && type.fields.back().type->kind == Type::Array &&
                              type.fields.back().type->count <= 0;
    return has_open_end ? 0 : static_cast<int>(type.bytes);
}

ir::Dimension unbounded_dimension() { return {ir::integer(0), nullptr}; }

ir::Dimension dimension_of(const ir::Expr& extent) { return {ir::integer(0), ir::add(extent, -1)}; }

void add_unit_dimension(ir::Variable& scalar) {
    scalar.shape = {dimension_of(ir::integer(1))};
    scalar.unit_dimensions = {0};
}

std::string identifier_for(const std::string& text) {
    std::string name;
    for (const char letter : text.starts_with("struct ") ? text.substr(7) : text) {
        const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0;
        if (is_plain || (!name.empty() && !name.ends_with('_'))) name += is_plain ? letter : '_';
    }
    return name.ends_with('_') ? name.substr(0, name.size() - 1) : name;
}

} // namespace ebbtide::frontend::c
