// Signatures, and the bodies of functions and of their copies.
#include "frontend/clang/lower.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

/// Null unless the parameters alone determine it.
Expr parameter_extent(Lowering& l, const Type& array) {
    if (array.count < 0 && !array.extent) return nullptr;
    Block effects;
    const Expr extent = extent_of(l, array, effects);
    const bool reads_more = ir::any_node(extent, [](const Expr& node) {
        return node->var && (node->var->scope != ir::Scope::Parameter || ir::is_array(node->var));
    });
    return effects.empty() && !reads_more ? extent : nullptr;
}

/// C ignores the 3 of a parameter `a[3]`, so it counts only if nothing in the function speaks against it.
bool trusts_length(Lowering& l, const Function& function, const Declaration& parameter) {
    const Type& written = parameter.written_type ? *parameter.written_type : *parameter.type;
    if (written.kind != Type::Array) return false;
    if (written.extent) return true;
    const Use& use = l.usage[&parameter];
    const bool is_sized_otherwise = std::ranges::any_of(function.parameters, [](const Declaration* other) {
        return other->type->kind == Type::Scalar && ir::is_integer(other->type->scalar);
    });
    return written.count > 1 && use.largest_constant_subscript < written.count && !use.is_passed_on &&
           (!use.has_varying_subscript || !is_sized_otherwise);
}

std::vector<ir::Dimension> parameter_shape(Lowering& l, const Function& function,
                                           const Declaration& parameter) {
    const Expr length =
        trusts_length(l, function, parameter) ? parameter_extent(l, *parameter.written_type) : nullptr;
    std::vector<ir::Dimension> shape{{ir::integer(0), length ? ir::add(length, -1) : nullptr}};
    for (const Type* row = parameter.type->element; row->kind == Type::Array; row = row->element) {
        const Expr extent = parameter_extent(l, *row);
        if (!extent)
            refuse(parameter.position,
                   "the rows of '" + parameter.name + "' have a length that is not given by parameters",
                   "pass that length as an integer parameter");
        if (row->extent) l.extents[row->extent] = extent;
        shape.push_back({ir::integer(0), ir::add(extent, -1)});
    }
    return shape;
}

/// Whether a pointer parameter stands for one object, not for an array of them.
bool is_single(const Lowering& l, std::size_t k, const Type& pointee) {
    const Declaration& parameter = *l.function.parameters[k];
    if (l.flows.reach(&parameter).roams || pointee.kind == Type::Array) return false;
    return pointee.kind != Type::Scalar || parameter.is_reference || l.variant.scalars.contains(k);
}

/// Whether it is declared as the user's text has it.
bool keeps_void(const Lowering& l) {
    const Variant& variant = l.variant;
    return variant.is_original || (!variant.void_element && variant.void_pointees.empty());
}

/// For a pointer to exactly one object of this type.
void refer_to_one(Lowering& l, const Type& type, const Type* pointee, const Declaration& parameter,
                  ir::Variable& variable) {
    lay_out(l, type, pointee, parameter, variable);
    variable.rebinds_argument = variable.storage == ir::Storage::Pointer;
    if (variable.rebinds_argument) return;
    variable.storage = ir::Storage::Reference;
    if (type.is_const) variable.intent = ir::Intent::In;
}

Place make_parameter(Lowering& l, std::size_t k) {
    const Declaration& parameter = *l.function.parameters[k];
    const Type& type = *parameter.type;
    ir::Variable variable{.name = parameter.name.empty() ? "unnamed" : parameter.name,
                          .scope = ir::Scope::Parameter,
                          .position = parameter.position};
    const Type* pointee = ends_in_void(type) ? void_pointee(l, &parameter) : nullptr;
    const bool is_untyped = pointee && type.element->kind == Type::Void;
    if (!l.flows.is_followed(type) && !is_untyped) {
        lay_out(l, type, nullptr, parameter, variable);
        return {Place::Number, start_of(ir::make_variable(variable))};
    }
    const Type& held = is_untyped ? *pointee : *type.element;
    if (is_single(l, k, held)) {
        refer_to_one(l, held, pointee, parameter, variable);
        variable.is_optional = !variable.rebinds_argument && !parameter.is_reference && variable.object &&
                               l.flows.reach(&parameter).is_tested;
    } else {
        variable.storage = ir::Storage::Reference;
        variable.shape = parameter_shape(l, l.function, parameter);
        if (held.is_const) variable.intent = ir::Intent::In;
        lay_out(l, leaf_of(held), pointee, parameter, variable);
    }
    if (is_untyped) variable.intent = type.element->is_const ? ir::Intent::In : ir::Intent::Unknown;
    if (pointee && keeps_void(l)) variable.spelling = "void";
    variable.is_cxx_reference = parameter.is_reference;
    const Var var = ir::make_variable(variable);
    return {Place::Fixed, var->rebinds_argument ? Pointer{var} : start_of(var)};
}

/// It points into the array of an earlier one.
Place make_offset_parameter(Lowering& l, const Declaration& parameter, const Declaration& base) {
    const Var offset = ir::make_variable({.name = parameter.name + "_offset",
                                          .type = ir::Type::I64,
                                          .scope = ir::Scope::Parameter,
                                          .generated = true,
                                          .position = parameter.position});
    l.routine.parameters.push_back(offset);
    Place place = place_of(l, base, parameter.position);
    place.at.subscripts.at(0) = ir::load(offset);
    return place;
}

void make_result(Lowering& l) {
    const Function& function = l.function;
    const Type& type = *function.result;
    if (type.kind == Type::Void) return;
    const Declaration declaration{.name = function.name + "_result",
                                  .type = &type,
                                  .position = function.position,
                                  .is_generated = true};
    ir::Variable result{.name = declaration.name, .generated = true, .position = function.position};
    const Type flat{.kind = Type::Pointer, .element = type.element ? &leaf_of(*type.element) : nullptr};
    const Type& held = type.kind == Type::Pointer && type.element->kind == Type::Array ? flat : type;
    if (l.variant.returns_by_parameter) {
        result.scope = ir::Scope::Parameter;
        refer_to_one(l, held, l.variant.void_element, declaration, result);
        if (!result.rebinds_argument) result.intent = ir::Intent::Unknown;
    } else {
        lay_out(l, held, l.variant.void_element, declaration, result);
        if (l.variant.is_original && l.variant.void_element && ends_in_void(type)) result.spelling = "void";
    }
    const Var var = ir::make_variable(result);
    l.result = place_at(var, {});
    if (l.variant.returns_by_parameter)
        l.routine.parameters.push_back(var);
    else
        l.routine.result = var;
    if (!l.variant.returns_by_parameter && needs_result_parameter(l.flows, type, l.variant.void_element))
        refuse(function.position,
               "'" + function.name + "' returns '" + type.spelling + "', which a head cannot",
               "make the head a function that calls it, and stores the result through a parameter");
}

void make_signature(Lowering& l) {
    const Function& function = l.function;
    l.position = function.position;
    l.routine = {.name = function.name,
                 .container = function.container,
                 .origin = !function.body          ? ir::Origin::External
                           : function.is_generated ? ir::Origin::Generated
                                                   : ir::Origin::User,
                 .is_private = function.is_static || function.is_generated,
                 .position = function.position,
                 .binding = function.binding,
                 .call_text = function.call_text,
                 .first_statement = function.first_statement,
                 .end = function.end,
                 .is_passive = function.is_passive};
    for (std::size_t k = 0; k < function.parameters.size(); ++k) {
        const Declaration* parameter = function.parameters[k];
        Place& place = l.places[parameter] = {Place::Refused};
        if (const auto known = l.variant.functions.find(k); known != l.variant.functions.end()) {
            place = {.kind = Place::Known, .function = known->second};
            continue;
        }
        if (const auto base = l.variant.offsets.find(k); base != l.variant.offsets.end()) {
            attempt(
                l, [&] { place = make_offset_parameter(l, *parameter, *function.parameters[base->second]); });
            continue;
        }
        attempt(l, [&] { place = make_parameter(l, k); });
        // A refused one keeps its name, so that flags which mention it lead to the refusal.
        l.routine.parameters.push_back(place.at.var ? place.at.var
                                                    : ir::make_variable({.name = parameter->name,
                                                                         .scope = ir::Scope::Parameter,
                                                                         .storage = ir::Storage::Reference,
                                                                         .shape = {unbounded_dimension()},
                                                                         .position = parameter->position}));
    }
    attempt(l, [&] { make_result(l); });
    if (function.is_variadic)
        l.routine.unsupported.push_back({function.position,
                                         "'" + function.name + "' takes a variable number of arguments",
                                         "give it a fixed list of parameters"});
}

/// Shapes read parameters as they were on entry, so the function changes only local copies of them.
void copy_if_changed(Lowering& l, const Declaration& parameter) {
    const Use& use = l.usage[&parameter];
    const Place incoming = l.places.at(&parameter);
    const bool is_number = incoming.kind == Place::Number;
    const bool is_unchanged = !use.is_assigned && !use.address_taken && !use.is_freed;
    if (is_number && is_unchanged && !incoming.at.var->object)
        l.entry_values[incoming.at.var] = value_in(incoming);
    const bool is_only_read =
        is_number && is_record(*parameter.type) && parameter.type->is_const && !l.flows.escapes(&parameter);
    if ((!is_number && incoming.kind != Place::Fixed) || is_unchanged || is_only_read) return;
    const std::size_t before = l.locals.size();
    Place copy = make_storage(l, parameter, l.routine.body);
    for (const Var& var : std::span(l.locals).subspan(before)) var->generated = true;
    copy_object(l, copy, incoming, *parameter.type, l.routine.body);
    l.places[&parameter] = std::move(copy);
}

} // namespace

bool needs_result_parameter(const Flows& flows, const Type& result, const Type* void_element) {
    if (result.kind != Type::Pointer) return is_record(result);
    if (result.element->kind == Type::Void) return void_element && void_element->kind != Type::Scalar;
    return flows.is_followed(result) && result.element->kind != Type::Scalar;
}

ir::Routine lower_signature(Whole& whole, const Function& function, const Variant& variant) {
    Lowering l{.whole = whole, .function = function, .variant = variant};
    make_signature(l);
    return std::move(l.routine);
}

ir::Routine lower_function(Whole& whole, const Function& function, const Variant& variant) {
    Lowering l{.whole = whole, .function = function, .variant = variant};
    make_signature(l);
    l.routine.unsupported.insert(l.routine.unsupported.end(), function.refusals.begin(),
                                 function.refusals.end());
    if (!function.body) return std::move(l.routine);
    l.scopes.emplace_back();
    for (const Declaration* parameter : function.parameters)
        attempt(l, [&] { copy_if_changed(l, *parameter); });
    Block& body = l.routine.body;
    ir::append(body, lower_block(l, function.body));
    close_scope(l, body);
    if (!body.empty() && body.back().kind == ir::Kind::Return) body.pop_back();
    track_lengths(l);
    if (!l.routine.unsupported.empty() && !whole.keeps_partial_bodies) body.clear();
    return std::move(l.routine);
}

} // namespace ebbtide::frontend::c
