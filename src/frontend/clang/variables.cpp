// Local declarations: which IR variables stand for a C variable.
#include "frontend/clang/lower.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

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

ir::Variable named_as(const Declaration& declaration) {
    return {
        .name = declaration.name, .generated = declaration.is_generated, .position = declaration.position};
}

/// So that the pointers in a new record are null.
void begin_life(Lowering& l, const Var& var, const Type& type, Block& out) {
    if (var->object && var->links.empty() && is_record(leaf_of(type)) && l.flows.holds_pointers(type))
        out.push_back({.kind = ir::Kind::Allocate, .position = l.position, .target = ir::address(var)});
}

Place make_array(Lowering& l, const Declaration& declaration, Slot slot, Block& out) {
    const Type& type = *declaration.type;
    ir::Variable array = named_as(declaration);
    bool is_automatic = true;
    for (const Type* level = &type; level->kind == Type::Array; level = level->element) {
        const Expr extent = extent_of(l, *level, out);
        // C++ has no arrays of variable length.
        is_automatic =
            is_automatic && (l.unit.is_cxx ? extent->op == Op::Integer : holds_throughout(l, extent));
        array.shape.push_back(dimension_of(extent));
    }
    if (!is_automatic) {
        array.storage = ir::Storage::Pointer;
        array.shape = {unbounded_dimension()};
    }
    lay_out(l, leaf_of(type), void_pointee(l, slot), declaration, array);
    const Var var = make_local(l, array);
    if (is_automatic) {
        begin_life(l, var, type, out);
    } else {
        out.push_back({.kind = ir::Kind::Allocate,
                       .position = l.position,
                       .target = ir::address(var),
                       .bounds = {dimension_of(element_count(l, type, out))}});
        l.scopes.back().push_back(var);
    }
    return {Place::Array, start_of(var)};
}

Holding holding_of(const Lowering& l, Slot slot, const Type& type) {
    if (l.flows.escapes(slot)) return Holding::Element;
    if (!l.flows.is_addressed(slot)) return Holding::Parts;
    // C's own pointer parameters are arrays, where C++ has references.
    return type.kind == Type::Scalar && !l.unit.is_cxx ? Holding::Element : Holding::Whole;
}

bool can_split(Lowering& l, const Type& record) {
    const std::size_t count = l.layouts.fields(record).size();
    for (std::size_t k = 0; k < count; ++k)
        if (const Var field = l.layouts.field(record, k); !field || (field->object && field->access == "$0"))
            return false;
    return !l.linker.definition(record).has_hidden_fields;
}

Place make_object(Lowering& l, const Declaration& declaration, Slot slot, Holding holding, Block& out) {
    const Type& type = *declaration.type;
    if (type.kind == Type::Array) return make_array(l, declaration, slot, out);
    if (is_record(type) && holding == Holding::Parts && !l.whole.keeps_partial_bodies && can_split(l, type)) {
        Place whole{Place::Fields};
        for (const Field& field : l.layouts.fields(type)) {
            Declaration part = declaration;
            part.name += "_" + field.name;
            part.type = field.type;
            whole.fields.push_back(make_object(l, part, &field, holding_of(l, &field, *field.type), out));
        }
        return whole;
    }
    ir::Variable variable = named_as(declaration);
    const bool is_untyped = type.kind == Type::Pointer && type.element->kind == Type::Void;
    const Type* pointee = type.kind == Type::Pointer && leaf_of(*type.element).kind != Type::Scalar
                              ? void_pointee(l, slot)
                              : nullptr;
    if (l.flows.is_followed(type) || (is_untyped && pointee)) {
        // Rows are found by arithmetic, since their length need not be known here.
        const Type flat{.kind = Type::Pointer, .element = &leaf_of(*type.element)};
        lay_out(l, flat, pointee, declaration, variable);
        return {Place::Handle, start_of(make_local(l, variable))};
    }
    if (holding == Holding::Element) variable.shape = {dimension_of(ir::integer(1))};
    lay_out(l, type, nullptr, declaration, variable);
    if (type.kind == Type::Union && variable.object->must_dissolve)
        refuse_type(declaration.position, type, "'" + declaration.name + "'");
    const Var var = make_local(l, variable);
    begin_life(l, var, type, out);
    return {Place::Number, start_of(var)};
}

Expr make_offset(Lowering& l, const Declaration& pointer) {
    return ir::load(make_local(l, {.name = pointer.name + "_offset",
                                   .type = ir::Type::I64,
                                   .generated = true,
                                   .position = pointer.position}));
}

/// Whether the initial value is one that a handle would hide: a field, a row, a record or a scalar.
bool is_worth_naming(const Lowering& l, const Declaration& pointer) {
    const Type* pointee = pointee_of(l, *pointer.initialiser);
    if (!pointee || (needs_handle(without_casts(*pointer.initialiser)) &&
                     without_casts(*pointer.initialiser).kind != Syntax::Call))
        return false;
    const Use& use = l.usage.at(&pointer);
    const Node& source = without_casts(*pointer.initialiser);
    if (source.kind == Syntax::Call && !(source[0].function && Flows::is_accessor(*source[0].function)))
        return false;
    return use.keeps_array && !use.address_taken && !use.is_freed && use.targets.empty() &&
           (!use.base || !l.flows.reach(&pointer).roams);
}

/// A pointer that stays in the array where it starts is another name for a place there, or an offset.
void name_pointer(Lowering& l, const Declaration& declaration, Block& out) {
    const Use& use = l.usage[&declaration];
    Pointer pointer = lower_pointer(l, *declaration.initialiser, out);
    if (follows_handle(pointer) && !use.is_undisturbed && !use.base) {
        set_pointer(l, l.places[&declaration] = make_storage(l, declaration, out), pointer, out);
        return;
    }
    if (use.is_assigned ||
        (l.flows.reach(&declaration).steps && declaration.type->element->kind != Type::Array))
        pointer = flattened(l, pointer, out);
    if (!use.is_assigned) {
        l.places[&declaration] = {Place::Fixed, frozen(l, pointer, out)};
        return;
    }
    const Place offset{
        .kind = Place::Offset, .at = frozen(l, pointer, out), .value = make_offset(l, declaration)};
    set_pointer(l, offset, offset.at, out);
    l.places[&declaration] = offset;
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
    if (type.kind == Type::Pointer && declaration.initialiser && is_worth_naming(l, declaration))
        return name_pointer(l, declaration, out);
    Place& place = l.places[&declaration] = make_storage(l, declaration, out);
    const bool is_zeroed = declaration.kind == Declaration::StaticLocal;
    if (!declaration.initialiser && !is_zeroed) return;
    Block initialisation;
    const auto set = [&](Block& into) { initialise(l, place, type, declaration.initialiser, into); };
    if (declaration.initialiser)
        for_each_choice(l, *declaration.initialiser, set, initialisation);
    else
        set(initialisation);
    const bool is_another_name = place.kind == Place::Offset && !l.usage[&declaration].is_assigned &&
                                 initialisation.size() == 1 && initialisation[0].kind == ir::Kind::Assign &&
                                 ir::integer_value(initialisation[0].value);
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

const Type* void_pointee(const Lowering& l, Slot slot) {
    for (const auto& [k, pointee] : l.variant.void_pointees)
        if (l.function.parameters[k] == slot) return pointee;
    const Type* pointee = l.flows.converted_to(slot);
    if (!pointee) pointee = l.variant.void_element;
    if (!pointee) pointee = l.flows.likely_pointee(slot);
    return pointee && l.flows.is_followed({.kind = Type::Pointer, .element = pointee}) ? pointee : nullptr;
}

void lay_out(Lowering& l, const Type& type, const Type* pointee, const Declaration& declaration,
             ir::Variable& variable) {
    if (!l.layouts.lay_out(type, pointee, variable))
        refuse_type(declaration.position, *declaration.type,
                    declaration.name.empty() ? "this" : "'" + declaration.name + "'");
}

Var make_handle(Lowering& l, const Type& pointee, const Node& node) {
    ir::Variable handle{.name = "pointer", .generated = true, .position = node.position};
    const Type pointer{.kind = Type::Pointer, .element = &leaf_of(pointee)};
    if (!l.flows.is_followed(pointer)) refuse_type(node.position, *node.type, "this");
    lay_out(l, pointer, l.variant.void_element, {.type = node.type, .position = node.position}, handle);
    return make_local(l, handle);
}

Pointer start_of(const Var& var) {
    return {var, std::vector<Expr>(ir::level_of(var, 0).end, ir::integer(0))};
}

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

Place make_object(Lowering& l, const Declaration& declaration, Holding holding, Block& out) {
    return make_object(l, declaration, &declaration, holding, out);
}

Place make_temporary(Lowering& l, const Type& type, const std::string& name, Holding holding, Block& out) {
    const Declaration declaration{.name = name, .type = &type, .position = l.position, .is_generated = true};
    if (type.kind != Type::Pointer || l.flows.is_followed(type))
        return make_object(l, declaration, nullptr, holding, out);
    ir::Variable value = named_as(declaration);
    lay_out(l, type, nullptr, declaration, value);
    return {Place::Number, start_of(make_local(l, value))};
}

Place make_storage(Lowering& l, const Declaration& declaration, Block& out) {
    const Use& use = l.usage[&declaration];
    if (!use.targets.empty()) {
        ir::Variable tag{.name = declaration.name, .type = ir::Type::I32, .position = declaration.position};
        if (declaration.type->kind == Type::Array)
            tag.shape = {dimension_of(extent_of(l, *declaration.type, out))};
        return {.kind = Place::Tag, .at = start_of(make_local(l, tag)), .base = &declaration};
    }
    if (!use.base) {
        const Holding holding = holding_of(l, &declaration, *declaration.type);
        return make_object(l, declaration, use.is_argument ? std::max(holding, Holding::Whole) : holding,
                           out);
    }
    Place place{.kind = Place::Offset, .value = make_offset(l, declaration), .base = use.base};
    if (use.base == &declaration) place.at = l.places.at(&declaration).at;
    return place;
}

void declare(Lowering& l, const Declaration& declaration, Block& out) {
    if (declaration.kind == Declaration::Global) return;
    l.places[&declaration] = {Place::Refused};
    fix_extents(l, *declaration.type, out);
    if (declaration.kind == Declaration::Typedef) return;
    if (declaration.kind == Declaration::StaticLocal)
        if (auto shared = static_place(l, declaration)) {
            l.places[&declaration] = std::move(*shared);
            return;
        }
    declare_local(l, declaration, out);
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

} // namespace ebbtide::frontend::c
