// Signatures, and calls of the program's own functions.
#include "frontend/clang/lower.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

bool points_to_pointer(const Type& type) {
    return type.kind == Type::Pointer && type.element->kind == Type::Pointer;
}

bool points_to_void(const Type& type) {
    return type.kind == Type::Pointer && (type.element->kind == Type::Void || points_to_void(*type.element));
}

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
    const Type& written = *parameter.written_type;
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

Place make_parameter(Lowering& l, const Function& function, const Declaration& parameter) {
    const Type& type = *parameter.type;
    const bool is_handle = points_to_pointer(type);
    const Type& held = is_handle ? *type.element->element : type.kind == Type::Pointer ? *type.element : type;
    ir::Variable variable = variable_of(l, held, parameter);
    variable.scope = ir::Scope::Parameter;
    if (variable.name.empty()) variable.name = "unnamed";
    if (type.kind != Type::Pointer) return {Place::Number, start_of(ir::make_variable(variable))};
    if (is_handle && held.kind == Type::Array)
        refuse_type(parameter.position, type, "'" + parameter.name + "'");
    variable.storage = is_handle ? ir::Storage::Pointer : ir::Storage::Reference;
    variable.rebinds_argument = is_handle;
    variable.shape = parameter_shape(l, function, parameter);
    if (is_handle) variable.shape[0].upper = nullptr;
    if (held.is_const) variable.intent = ir::Intent::In;
    return {is_handle ? Place::ToHandle : Place::Fixed, start_of(ir::make_variable(variable))};
}

void make_signature(Lowering& l, const Function& function) {

    for (const Declaration* parameter : function.parameters) {
        Place& place = l.places[parameter] = {Place::Refused};
        attempt(l, [&] { place = make_parameter(l, function, *parameter); });
        // A refused one keeps its name, so that flags which mention it lead to the refusal.
        l.routine.parameters.push_back(place.at.var ? place.at.var
                                                    : ir::make_variable({.name = parameter->name,
                                                                         .scope = ir::Scope::Parameter,
                                                                         .storage = ir::Storage::Reference,
                                                                         .shape = {{ir::integer(0), nullptr}},
                                                                         .position = parameter->position}));
    }
    attempt(l, [&] {
        if (function.is_variadic)
            refuse(function.position, "'" + function.name + "' takes a variable number of arguments",
                   "give it a fixed list of parameters");
        const Type& result = *function.result;
        if (result.kind == Type::Void) return;
        const Declaration declaration{
            .name = function.name + "_result", .type = &result, .position = function.position};
        if (result.kind == Type::Struct ||
            (result.kind == Type::Pointer && result.element->kind == Type::Array))
            refuse_type(function.position, result, "the result of '" + function.name + "'");
        l.routine.result = make_object(l, declaration, false, l.routine.body).at.var;
        l.routine.result->generated = true;
    });
}

/// Shapes read parameters as they were on entry, so the function changes only local copies of them.
void copy_changed_parameters(Lowering& l, const Function& function) {
    for (const Declaration* parameter : function.parameters) {
        const Use& use = l.usage[parameter];
        const Place incoming = l.places.at(parameter);
        const bool is_number = incoming.kind == Place::Number;
        if (is_number && !use.is_assigned && !use.address_taken)
            l.entry_values[incoming.at.var] = value_in(incoming);

        if ((!is_number && incoming.kind != Place::Fixed) ||
            !(use.is_assigned || use.address_taken || use.is_freed))
            continue;
        Place copy = make_storage(l, *parameter, l.routine.body);
        if (copy.kind != Place::Offset) copy.at.var->generated = true;
        copy_object(l, copy, incoming, *parameter->type, l.routine.body);
        l.places[parameter] = std::move(copy);
    }
}

Expr lower_argument(Lowering& l, const Node& argument, const Type& wanted, const Type*& void_element,
                    Block& out) {
    if (wanted.kind != Type::Scalar && wanted.kind != Type::Pointer)
        refuse_type(argument.position, wanted, "this argument");
    if (wanted.kind != argument.type->kind ||
        (wanted.kind == Type::Scalar && ir::is_real(wanted.scalar) != ir::is_real(argument.type->scalar)))
        refuse(argument.position,
               "this argument is not of the type in the function's definition, '" + wanted.spelling + "'",
               "declare the function in one header that both files include");
    if (wanted.kind == Type::Scalar) return ir::convert(lower_value(l, argument, out), wanted.scalar);

    const bool is_handle = points_to_pointer(wanted);
    const Type* pointee = is_handle ? wanted.element->element : wanted.element;
    if (pointee->kind == Type::Void) {
        const Type* given = without_casts(argument).type;
        while (given->element) given = given->element;
        if (!void_element) void_element = given->kind == Type::Void ? l.void_element : given;
        if (!void_element) refuse_type(argument.position, wanted, "this argument");
        pointee = void_element;
    }
    std::size_t rank = 1;
    for (const Type* row = pointee; row->kind == Type::Array; row = row->element) ++rank;
    if (leaf_of(*pointee).kind != Type::Scalar) refuse_type(argument.position, wanted, "this argument");
    Expr address = is_handle ? ir::address(lower_handle_address(l, argument, out))
                             : address_of(lower_pointer(l, argument, out, pointee), rank);
    if (address->type != leaf_of(*pointee).scalar) refuse_punning(argument);
    return address;
}

/// The key of a copy of `callee` in which every `void *` points to `element`.
std::string specialised(Lowering& l, const Function& callee, const Type& element) {
    std::string suffix = "_" + element.spelling;
    std::ranges::replace_if(suffix, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    std::string key = l.linker.key(callee) + "<" + element.spelling + ">";
    auto& routines = l.linker.program.routines;
    if (routines.try_emplace(key).second) {
        ir::Routine copy = lower_function(l.linker, callee, &element);
        copy.name = l.linker.unique_name(callee.name + suffix);
        copy.origin = ir::Origin::Generated;
        copy.is_private = true;
        if (!copy.unsupported.empty()) {
            routines.erase(key);
            throw ir::Refusal(copy.unsupported);
        }
        routines[key] = std::move(copy);
    }
    return key;
}

} // namespace

ir::Routine lower_function(Linker& linker, const Function& function, const Type* void_element) {
    Lowering l{.linker = linker,
               .usage = usage_of(function),
               .void_element = void_element,
               .position = function.position};
    l.routine = {.name = function.name,
                 .origin = function.body ? ir::Origin::User : ir::Origin::External,
                 .is_private = function.is_static,
                 .position = function.position};
    l.result_type = function.result;
    make_signature(l, function);
    if (!function.body) return std::move(l.routine);
    l.scopes.emplace_back();
    copy_changed_parameters(l, function);
    Block& body = l.routine.body;
    ir::append(body, lower_block(l, function.body));
    if (!body.empty() && body.back().kind == ir::Kind::Return) body.pop_back();
    if (!l.routine.unsupported.empty()) body.clear();
    return std::move(l.routine);
}

void lower_call(Lowering& l, const Node& call, const Expr& target, const Type* pointee, Block& out) {
    if (call[0].kind != Syntax::Function)
        refuse(call.position, "a call through a function pointer is not supported",
               "call the function by its name");
    const Function& callee = l.linker.definition(*call[0].function);
    if (callee.name == "omp_get_thread_num" || callee.name == "omp_get_num_threads")
        refuse(call.position,
               "the result depends on '" + callee.name + "', and so on how threads share the work",
               "let '#pragma omp for' share the loop, with 'private' and 'reduction' clauses");
    if (lower_opaque(l, call, target, out)) return;
    if (callee.is_variadic || callee.parameters.size() + 1 != call.children.size())
        refuse(call.position,
               "'" + callee.name + "' is not declared with one parameter for each of these arguments",
               "give it a prototype with a fixed list of parameters");
    const Type& result = *callee.result;
    if (result.kind != Type::Void && result.kind != Type::Scalar && result.kind != Type::Pointer)
        refuse_type(call.position, result, "the result of '" + callee.name + "'");
    if (target && (result.kind != call.type->kind || result.scalar != call.type->scalar))
        refuse(call.position,
               "'" + callee.name + "' is defined with another result type, '" + result.spelling + "'",
               "declare the function in one header that both files include");

    const Type* void_element = points_to_void(result) && pointee ? &leaf_of(*pointee) : nullptr;
    std::vector<Expr> arguments;
    arguments.reserve(callee.parameters.size());
    for (std::size_t k = 0; k < callee.parameters.size(); ++k)
        arguments.push_back(lower_argument(l, call[k + 1], *callee.parameters[k]->type, void_element, out));
    if (!callee.body && (void_element || points_to_void(result)))
        refuse(call.position, "'" + callee.name + "' works on untyped memory, and its source was not given",
               "add its file to the command");
    const std::string key = void_element ? specialised(l, callee, *void_element) : l.linker.key(callee);
    if (!callee.body && !l.linker.program.routines.contains(key)) {
        ir::Routine external = lower_function(l.linker, callee);
        if (!external.unsupported.empty()) throw ir::Refusal(external.unsupported);
        l.linker.program.routines[key] = std::move(external);
    }
    out.push_back(ir::call(key, std::move(arguments), target, l.position));
}

} // namespace ebbtide::frontend::c
