// The IR's types for records, strings, complex numbers and procedures.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

using Form = ir::ObjectType::Form;

Object plain_object(Context& context, ir::ObjectType type) {
    const std::string key =
        type.spelling.text + (type.spelling.imports.empty() ? "" : type.spelling.imports[0].module);
    Object& known = context.global.plain_objects[key];
    if (!known) known = std::make_shared<const ir::ObjectType>(std::move(type));
    return known;
}

Object string_type(Context& context, const std::string& length, const std::string& attributes = "") {
    return plain_object(context,
                        {Form::Character, "character", {"character(len=" + length + ")" + attributes}});
}

Object complex_type(Context& context, int kind) {
    const auto part = ir_type({Category::Real, kind});
    if (!part) return nullptr;
    return plain_object(context, {Form::Complex,
                                  "complex",
                                  {"complex(" + std::to_string(kind) + ")"},
                                  {ir::make_variable({.name = "re", .type = *part}),
                                   ir::make_variable({.name = "im", .type = *part})}});
}

Object procedure_type(Context& context, const Symbol& symbol) {
    const Symbol* interface = symbol.interface;
    const DataType& result = symbol.result ? symbol.result->type : symbol.type;
    ir::Snippet spelling{"procedure()"};
    if (interface && is_in_module(*interface) && (is_public(*interface) || symbol.has("POINTER")))
        spelling = {"procedure(" + import_of(*interface).name + ")", {import_of(*interface)}};
    else if (ir_type(result))
        spelling.text = std::string("procedure(") +
                        (result.category == Category::Real      ? "real"
                         : result.category == Category::Integer ? "integer"
                                                                : "logical") +
                        "(" + std::to_string(result.kind) + "))";
    if (symbol.has("POINTER")) spelling.text += ", pointer";
    return plain_object(context, {Form::Procedure, "procedure", std::move(spelling)});
}

/// Declarations of a sequence type that agree are one type, wherever they stand.
const Symbol& first_declaration(ProgramContext& global, const Symbol& type) {
    const bool is_shared = type.has("Sequence") || type.has("BIND_C");
    const auto alike = [](const Symbol* a, const Symbol* b) {
        return a->name == b->name && a->type.category == b->type.category && a->size == b->size &&
               a->bounds.size() == b->bounds.size();
    };
    const Symbol* first = nullptr;
    for (const Symbol* known : global.catalogue.sequence_types)
        if (is_shared && !first && known->name == type.name &&
            std::ranges::equal(known->members, type.members, alike))
            first = known;
    return *(first ? first : &type);
}

Object record_type(Context& context, const Symbol& declared, bool is_polymorphic) {
    const Symbol& type = first_declaration(context.global, declared);
    if (type.has("Parameterised")) return nullptr;
    if (is_builtin_type(type)) {
        const std::string name = type.name.substr(std::string_view("__builtin_").size());
        if (!name.starts_with("c_")) return nullptr;
        return plain_object(context, {Form::Other, name, {"type(" + name + ")", {{"iso_c_binding", name}}}});
    }
    if (const auto known = context.global.records.find({&type, is_polymorphic});
        known != context.global.records.end())
        return known->second;
    // It is listed before its fields are made, since they may lead back to it.
    const auto made = std::make_shared<ir::ObjectType>(ir::ObjectType{.form = Form::Record,
                                                                      .name = type.name,
                                                                      .is_polymorphic = is_polymorphic,
                                                                      .position = type.position});
    context.global.records[{&type, is_polymorphic}] = made;
    made->must_dissolve = !is_in_module(type);
    if (is_in_module(type)) made->spelling.imports = {import_of(type)};
    made->spelling.text =
        (is_polymorphic ? "class(" : "type(") + (is_in_module(type) ? import_of(type).name : type.name) + ")";
    const std::vector<const Symbol*> components = components_of(type);
    for (const Symbol* part : components) {
        if (const Var field = field_for(context, *part))
            made->fields.push_back(field);
        else
            made->has_hidden_fields = true;
    }
    if (is_polymorphic)
        for (const Symbol* extension : concrete_types(context.global.catalogue, type))
            if (components_of(*extension).size() > components.size()) made->has_hidden_fields = true;
    return made;
}

Object object_of(Context& context, const Symbol& symbol) {
    if (is_procedure(symbol)) return procedure_type(context, symbol);
    const DataType& type = symbol.type;
    if (symbol.has("AssumedType")) return nullptr;
    if (is_odd_logical(context, type))
        return plain_object(context,
                            {Form::Other, "logical", {"logical(" + std::to_string(type.kind) + ")"}});
    if (type.category != Category::Character || type.kind != 1 || type.length || is_growing_string(symbol))
        return object_type(context, type);
    if (symbol.has("DeferredLength")) return string_type(context, ":");
    return symbol.has("Dummy") ? string_type(context, "*") : nullptr;
}

bool is_expressible(Context& context, const Symbol& symbol) {
    if (symbol.has("Coarray") || symbol.has("AssumedRank")) return false;
    if (is_procedure(symbol)) return true;
    const Symbol* derived = symbol.type.derived;
    // Asked without making the type, which may be under way.
    if (derived && !is_builtin_type(*derived)) return !derived->has("Parameterised");
    return ir_type(symbol.type) || object_of(context, symbol);
}

ir::Variable without_object(const Context& context, const Symbol& symbol) {
    ir::Variable made{.name = symbol.name, .type = ir::Type::Object, .position = symbol.position};
    made.is_target = symbol.has("TARGET");
    if (is_procedure(symbol)) return made;
    if (symbol.has("PARAMETER") || !is_odd_logical(context, symbol.type))
        made.type = ir_type(symbol.type).value_or(ir::Type::Object);
    made.is_contiguous = symbol.has("CONTIGUOUS");
    made.shape.resize(symbol.bounds.size());
    if (!is_handle(symbol)) return made;
    made.storage = symbol.has("POINTER") ? ir::Storage::Pointer : ir::Storage::Allocatable;
    if (symbol.bounds.empty()) {
        made.shape = {{ir::integer(0), ir::integer(0)}};
        made.unit_dimensions = {0};
    }
    return made;
}

} // namespace

Object object_type(Context& context, const DataType& type) {
    switch (type.category) {
    case Category::Character:
        if (type.kind != 1) return nullptr;
        return type.length ? string_type(context, std::to_string(*type.length))
                           : string_type(context, ":", ", allocatable");
    case Category::Complex: return complex_type(context, type.kind);
    case Category::Derived:
        if (type.derived) return record_type(context, *type.derived, type.is_polymorphic);
        return nullptr;
    default: return nullptr;
    }
}

std::optional<ir::Variable> declared_properties(Context& context, const Symbol& symbol) {
    if (!is_expressible(context, symbol)) return std::nullopt;
    ir::Variable made = without_object(context, symbol);
    if (made.type == ir::Type::Object) made.object = object_of(context, symbol);
    return made;
}

Var field_for(Context& context, const Symbol& component) {
    const Symbol& type = first_declaration(context.global, *component.scope->symbol);
    const auto same_name = std::ranges::find(type.members, component.name, &Symbol::name);
    if (same_name == type.members.end()) return nullptr;
    const Symbol& part = **same_name;
    if (const auto known = context.global.fields.find(&part); known != context.global.fields.end())
        return known->second;
    const bool starts_associated = part.target && !is_procedure(part);
    if (!is_expressible(context, part) || starts_associated) return context.global.fields[&part] = nullptr;
    ir::Variable made = without_object(context, part);
    made.is_private = part.has("PRIVATE");
    if (part.scope->symbol) made.host = part.scope->symbol->name;
    if (const Symbol* module = module_of(part)) made.container = module->name;
    for (std::size_t k = 0; !is_handle(part) && k < part.bounds.size(); ++k)
        made.shape[part.bounds.size() - 1 - k] = {ir::integer(part.bounds[k].lower.value_or(1)),
                                                  ir::integer(part.bounds[k].upper.value_or(0))};
    if (part.initial) made.values = initial_values(*part.initial, part.type, made.type);
    Var field = ir::make_variable(std::move(made));
    context.global.fields[&part] = field;
    context.global.components[field] = &part;
    if (field->type == ir::Type::Object) field->object = object_of(context, part);
    return field;
}

ir::Import import_of(const Symbol& symbol) {
    const Symbol& declared = symbol.has("MODULE") && symbol.interface ? *symbol.interface : symbol;
    if (declared.import_module.empty())
        return {module_of(declared)->name, declared.name, "", !is_public(declared)};
    return {declared.import_module, declared.import_name, "", !is_public(declared)};
}

bool has_form(const Object& object, Form form) { return object && object->form == form; }

} // namespace ebbtide::frontend::fortran
