// Declarations: which IR variables stand for a C variable, and their initial values.
#include "frontend/clang/lower.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

const ir::Dimension unbounded{ir::integer(0), nullptr};

ir::Dimension dimension_of(const Expr& extent) { return {ir::integer(0), ir::add(extent, -1)}; }

/// Whether it can be evaluated anywhere in the routine, and always gives the same value.
bool holds_throughout(const Lowering& l, const Expr& value) {
    return !ir::any_node(value, [&](const Expr& node) {
        if (node->op == Op::Div || node->op == Op::Rem)
            return ir::integer_value(node->operands[1]).value_or(0) <= 0;
        return node->var && (node->var->scope != ir::Scope::Parameter || !l.entry_values.contains(node->var));
    });
}

/// C evaluates an extent once, where its type is declared.
void fix_extents(Lowering& l, const Type& declared, Block& out) {
    for (const Type* type = &declared; type; type = type->element) {
        if (!type->extent || l.extents.contains(type->extent)) continue;
        const Expr extent = extent_of(l, *type, out);
        const Expr early = ir::substitute(extent, l.entry_values);
        l.extents[type->extent] = holds_throughout(l, early) ? early : saved(l, extent, "extent", out);
    }
}

Place make_array(Lowering& l, const Type& type, const Declaration& declaration, Block& out) {
    ir::Variable array = variable_of(l, type, declaration);
    bool is_automatic = true;
    for (const Type* level = &type; level->kind == Type::Array; level = level->element) {
        const Expr extent = extent_of(l, *level, out);
        is_automatic = is_automatic && holds_throughout(l, extent);
        array.shape.push_back(dimension_of(extent));
    }
    if (is_automatic) return {Place::Array, start_of(make_local(l, array))};
    array.storage = ir::Storage::Pointer;
    array.shape = {unbounded};
    const Var handle = make_local(l, array);
    out.push_back({.kind = ir::Kind::Allocate,
                   .position = l.position,
                   .target = ir::address(handle),
                   .bounds = {dimension_of(element_count(l, type, out))}});
    l.scopes.back().push_back(handle);
    return {Place::Array, start_of(handle)};
}

Declaration field_of(const Declaration& whole, const Field& field) {
    return {.kind = whole.kind,
            .name = whole.name + "_" + field.name,
            .type = field.type,
            .position = whole.position};
}

/// Item `k` of an initialiser; null stands for zeros.
const Node* item_of(const Node* list, std::int64_t k) {
    return list && k < static_cast<std::int64_t>(list->children.size()) ? list->children[k] : nullptr;
}

bool is_complete(const Node* initialiser, const Type& type) {
    if (!initialiser || type.kind != Type::Array) return initialiser != nullptr;
    return initialiser->kind == Syntax::List &&
           static_cast<std::int64_t>(initialiser->children.size()) == type.count &&
           std::ranges::all_of(initialiser->children,
                               [&](const Node* item) { return is_complete(item, *type.element); });
}

void initialise_elements(Lowering& l, const Place& place, const Type& type, const Node& initialiser,
                         Block& out) {
    if (type.kind != Type::Array) {
        assign_value(l, ir::load(place.at.var, place.at.subscripts), initialiser, out);
        return;
    }
    const bool is_text = initialiser.kind == Syntax::String;
    const auto given =
        static_cast<std::int64_t>(is_text ? initialiser.text.size() : initialiser.children.size());
    for (std::int64_t k = 0; k < std::min(given, type.count); ++k) {
        const Place element =
            dereference(advance(l, place.at, ir::integer(k), *type.element, out), *type.element);
        if (is_text)
            store(l, ir::load(element.at.var, element.at.subscripts), ir::integer(initialiser.text[k]), out);
        else if (const Node* item = item_of(&initialiser, k))
            initialise_elements(l, element, *type.element, *item, out);
    }
}

void initialise(Lowering& l, const Place& place, const Type& type, const Node* initialiser, Block& out) {
    const bool is_list = !initialiser || initialiser->kind == Syntax::List;
    if (type.kind == Type::Array) {
        if (!is_complete(initialiser, type))
            copy_elements(l, place.at, nullptr, ir::integer(0), element_count(l, type, out), out);
        if (initialiser) initialise_elements(l, place, type, *initialiser, out);
    } else if (type.kind == Type::Struct && is_list) {
        for (std::size_t k = 0; k < type.fields.size(); ++k)
            initialise(l, place.fields[k], *type.fields[k].type, item_of(initialiser, k), out);
    } else if (type.kind == Type::Struct) {
        copy_object(l, place, lower_place(l, *initialiser, out), type, out);
    } else if (initialiser && is_list) {
        initialise(l, place, type, item_of(initialiser, 0), out);
    } else if (type.kind == Type::Pointer) {
        if (initialiser)
            assign_pointer(l, place, *type.element, *initialiser, out);
        else
            out.push_back(ir::bind(place.at.var, nullptr, l.position));
    } else if (initialiser) {
        assign_value(l, ir::load(place.at.var, place.at.subscripts), *initialiser, out);
    } else {
        store(l, ir::load(place.at.var, place.at.subscripts), ir::integer(0), out);
    }
}

/// False if a value is not known until run time.
bool add_constants(const Node* initialiser, const Type& type, std::vector<Expr>& values) {
    if (type.kind == Type::Array) {
        const bool is_text = initialiser && initialiser->kind == Syntax::String;
        for (std::int64_t k = 0; k < type.count; ++k) {
            const auto at = static_cast<std::size_t>(k);
            if (is_text)
                values.push_back(ir::integer(at < initialiser->text.size() ? initialiser->text[at] : 0,
                                             type.element->scalar));
            else if (!add_constants(item_of(initialiser, k), *type.element, values))
                return false;
        }
        return type.count > 0;
    }
    if (type.kind != Type::Scalar) return false;
    if (!initialiser)
        values.push_back(ir::number(0, type.scalar));
    else if (initialiser->kind == Syntax::Integer)
        values.push_back(ir::integer(initialiser->integer, type.scalar));
    else if (initialiser->kind == Syntax::Real)
        values.push_back(ir::real(initialiser->real, type.scalar));
    else
        return false;
    return true;
}

/// A variable that is not the routine's own: a constant if it has `values`.
Var make_outer(Lowering& l, const Declaration& declaration, std::vector<Expr> values) {
    const Type& type = *declaration.type;
    const bool is_pointer = type.kind == Type::Pointer && type.element->kind == Type::Scalar;
    ir::Variable variable = variable_of(l, is_pointer ? *type.element : type, declaration);
    variable.scope = values.empty() ? ir::Scope::Global : ir::Scope::Constant;
    variable.is_private = values.empty() && declaration.is_static;
    variable.values = std::move(values);
    for (const Type* level = &type; level->kind == Type::Array; level = level->element)
        variable.shape.push_back(level->count < 0 ? unbounded : dimension_of(ir::integer(level->count)));
    if (is_pointer) {
        variable.storage = ir::Storage::Pointer;
        variable.shape = {unbounded};
        if (type.element->is_const) variable.intent = ir::Intent::In;
    }
    return ir::make_variable(variable);
}

Place outer_place(const Var& var) {
    if (var->scope == ir::Scope::Constant && !ir::is_array(var) && !ir::is_real(var->type))
        return {.kind = Place::Known, .value = var->values[0]};
    return {ir::is_handle(var)  ? Place::Handle
            : ir::is_array(var) ? Place::Array
                                : Place::Number,
            start_of(var)};
}

std::optional<Place> constant_place(Lowering& l, const Declaration& declaration, const Node* initialiser) {
    if (declaration.type->kind == Type::Struct) {
        Place whole{Place::Fields};
        for (const Field& field : declaration.type->fields) {
            auto part =
                constant_place(l, field_of(declaration, field), item_of(initialiser, whole.fields.size()));
            if (!part) return std::nullopt;
            whole.fields.push_back(std::move(*part));
        }
        return whole;
    }
    std::vector<Expr> values;
    if (!add_constants(initialiser, *declaration.type, values)) return std::nullopt;
    return outer_place(make_outer(l, declaration, std::move(values)));
}

Place global_place(Lowering& l, const Declaration& declared, const ir::Position& position) {
    const Declaration& global = l.linker.definition(declared);
    if (const auto known = l.linker.globals.find(&global); known != l.linker.globals.end())
        return outer_place(known->second);
    const Type& type = *global.type;
    if (type.kind != declared.type->kind || leaf_of(type).scalar != leaf_of(*declared.type).scalar)
        refuse(position, "'" + global.name + "' is defined with another type, '" + type.spelling + "'",
               "declare it in one header that both files include");
    const bool is_constant = type.is_const && global.initialiser;
    if (is_constant && type.kind == Type::Struct)
        if (auto whole = constant_place(l, global, global.initialiser)) return *whole;
    std::vector<Expr> values;
    if (is_constant && !add_constants(global.initialiser, type, values)) values.clear();
    return outer_place(l.linker.globals[&global] = make_outer(l, global, std::move(values)));
}

Place static_place(Lowering& l, const Declaration& declaration) {
    const Use& use = l.usage[&declaration];
    const Type& type = *declaration.type;
    const bool is_unchanged = type.kind == Type::Array
                                  ? use.is_only_indexed
                                  : type.kind == Type::Scalar && !use.is_assigned && !use.address_taken;
    if (type.is_const || is_unchanged)
        if (auto constant = constant_place(l, declaration, declaration.initialiser)) return *constant;
    refuse(declaration.position,
           "'" + declaration.name + "' is static inside a function, where no derivative can reach it",
           "move it to file scope, or remove 'static'");
}

void note_entry_value(Lowering& l, const Declaration& declaration, const Block& initialisation) {
    const Use& use = l.usage[&declaration];
    if (use.is_assigned || use.address_taken || declaration.type->kind != Type::Scalar ||
        initialisation.size() != 1)
        return;
    const ir::Stmt& only = initialisation[0];
    if (only.kind != ir::Kind::Assign || only.accumulate || !ir::is_integer(only.value->type)) return;
    const Expr value = ir::substitute(only.value, l.entry_values);
    // Substituting long chains into one another could double their size at each link.
    int size = 0;
    const bool is_long = ir::any_node(value, [&](const Expr&) { return ++size > 32; });
    if (!is_long && holds_throughout(l, value)) l.entry_values[only.target->var] = value;
}

void declare_local(Lowering& l, const Declaration& declaration, Block& out) {
    const Type& type = *declaration.type;
    if (type.kind == Type::Array && type.is_const && declaration.initialiser)
        if (auto table = constant_place(l, declaration, declaration.initialiser)) {
            l.places[&declaration] = *table;
            return;
        }
    Place& place = l.places[&declaration] = make_storage(l, declaration, out);
    if (!declaration.initialiser) return;
    Block initialisation;
    initialise(l, place, type, declaration.initialiser, initialisation);
    const bool is_another_name = place.kind == Place::Offset && !l.usage[&declaration].is_assigned &&
                                 initialisation.size() == 1 && ir::integer_value(initialisation[0].value);
    if (is_another_name) {
        place.value = ir::integer(initialisation[0].value->integer);
        return;
    }
    note_entry_value(l, declaration, initialisation);
    ir::append(out, std::move(initialisation));
}

} // namespace

Var make_local(Lowering& l, ir::Variable properties) {
    return l.locals.emplace_back(ir::make_variable(std::move(properties)));
}

Expr saved(Lowering& l, const Expr& value, const std::string& name, Block& out) {
    if (value->op == Op::Integer || value->op == Op::Real) return value;
    Expr copy = ir::load(make_local(l, {.name = name, .type = value->type, .generated = true}));
    out.push_back(ir::assign(copy, value, l.position));
    return copy;
}

ir::Variable variable_of(const Lowering& l, const Type& type, const Declaration& declaration) {
    const Type& leaf = type.kind == Type::Void && l.void_element ? *l.void_element : leaf_of(type);
    if (leaf.kind != Type::Scalar)
        refuse_type(declaration.position, *declaration.type,
                    declaration.name.empty() ? "this" : "'" + declaration.name + "'");
    const bool is_ambiguous = leaf.spelling == "char" || leaf.spelling.ends_with("long long");
    return {.name = declaration.name,
            .type = leaf.scalar,
            .spelling = is_ambiguous ? leaf.spelling : "",
            .position = declaration.position};
}

Var make_handle(Lowering& l, const Type& pointee, const Node& node) {
    ir::Variable handle = variable_of(l, pointee, {.type = node.type, .position = node.position});
    handle.name = "pointer";
    handle.storage = ir::Storage::Pointer;
    handle.shape = {unbounded};
    handle.generated = true;
    if (pointee.is_const) handle.intent = ir::Intent::In;
    return make_local(l, handle);
}

Pointer start_of(const Var& var) { return {var, std::vector<Expr>(var->shape.size(), ir::integer(0))}; }

Expr extent_of(Lowering& l, const Type& array, Block& out) {
    if (array.count >= 0) return as_index(ir::integer(array.count, ir::Type::I64));
    if (!array.extent)
        refuse(l.position, "the length of '" + array.spelling + "' is not known", "declare its length");
    const auto known = l.extents.find(array.extent);
    return known != l.extents.end() ? known->second : as_index(lower_value(l, *array.extent, out));
}

Expr element_count(Lowering& l, const Type& type, Block& out) {
    if (type.kind != Type::Array) return ir::integer(1);
    Expr extent = extent_of(l, type, out);
    if (type.element->kind != Type::Array) return extent;
    return as_index(ir::mul(ir::convert(extent, ir::Type::I64), element_count(l, *type.element, out)));
}

Place make_object(Lowering& l, const Declaration& declaration, bool address_taken, Block& out) {
    const Type& type = *declaration.type;
    if (type.kind == Type::Array) return make_array(l, type, declaration, out);
    if (type.kind == Type::Struct) {
        Place whole{Place::Fields};
        for (const Field& field : type.fields)
            whole.fields.push_back(make_object(l, field_of(declaration, field), address_taken, out));
        return whole;
    }
    const bool is_pointer = type.kind == Type::Pointer;
    ir::Variable variable = variable_of(l, is_pointer ? *type.element : type, declaration);
    if (is_pointer) {
        variable.storage = ir::Storage::Pointer;
        variable.shape = {unbounded};
        if (type.element->is_const) variable.intent = ir::Intent::In;
    } else if (address_taken) {
        variable.shape = {dimension_of(ir::integer(1))};
    }
    return {is_pointer ? Place::Handle : Place::Number, start_of(make_local(l, variable))};
}

Place make_storage(Lowering& l, const Declaration& declaration, Block& out) {
    const Use& use = l.usage[&declaration];
    if (!use.base) return make_object(l, declaration, use.address_taken, out);
    const Var offset = make_local(l, {.name = declaration.name + "_offset",
                                      .type = ir::Type::I64,
                                      .generated = true,
                                      .position = declaration.position});
    Place place{.kind = Place::Offset, .value = ir::load(offset), .base = use.base};
    if (use.base == &declaration) place.at = l.places.at(&declaration).at;
    return place;
}

void declare(Lowering& l, const Declaration& declaration, Block& out) {
    if (declaration.kind == Declaration::Global) return;
    l.places[&declaration] = {Place::Refused};
    fix_extents(l, *declaration.type, out);
    if (declaration.kind == Declaration::StaticLocal) l.places[&declaration] = static_place(l, declaration);
    if (declaration.kind == Declaration::Local) declare_local(l, declaration, out);
}

Place place_of(Lowering& l, const Declaration& declaration, const ir::Position& position) {
    auto found = l.places.find(&declaration);
    if (found == l.places.end() && declaration.kind == Declaration::Global) {
        try {
            found = l.places.emplace(&declaration, global_place(l, declaration, position)).first;
        } catch (ir::Refusal& refusal) {
            // The declaration may be in a header that the user never opens.
            l.places[&declaration] = {Place::Refused};
            refusal.errors.front().position = position;
            throw;
        }
    }
    if (found == l.places.end())
        refuse(position, "'" + declaration.name + "' is reached before its declaration",
               "declare it earlier");
    if (found->second.kind == Place::Refused) throw ir::Refusal({});
    return found->second;
}

void copy_object(Lowering& l, const Place& to, const Place& from, const Type& type, Block& out) {
    if (type.kind == Type::Struct) {
        for (std::size_t k = 0; k < type.fields.size(); ++k)
            copy_object(l, to.fields[k], from.fields[k], *type.fields[k].type, out);
    } else if (type.kind == Type::Array) {
        copy_elements(l, to.at, &from.at, nullptr, element_count(l, type, out), out);
    } else if (type.kind == Type::Pointer) {
        set_pointer(l, to, pointer_in(l, from), out);
    } else {
        store(l, value_in(to), value_in(from), out);
    }
}

} // namespace ebbtide::frontend::c
