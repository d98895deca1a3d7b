// Calls of the program's own functions, or of copies of them that suit the arguments.
#include "frontend/clang/lower.h"
#include "frontend/clang/messages.h"
#include "frontend/clang/runtime_calls.h"
#include "frontend/shared/thread_numbers.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

/// What the argument has where the parameter has `void`; null if that is not known.
const Type* type_behind_void(const Lowering& l, const Node& argument, const Type& wanted) {
    const Type* given = pointee_of(l, without_casts(argument));
    for (const Type* level = wanted.element; given && level->kind != Type::Void; level = level->element)
        given = given->element;
    if (given && given->kind == Type::Void)
        return void_pointee(
            l,
            l.flows.slot_of(is_unary(without_casts(argument), "&") ? without_casts(argument)[0] : argument));
    return given && l.flows.is_followed({.kind = Type::Pointer, .element = given}) ? &leaf_of(*given)
                                                                                   : nullptr;
}

std::string suffix_of(const Linker& linker, const Variant& variant) {
    std::vector<std::string> words;
    if (variant.void_element) words.push_back(variant.void_element->spelling);
    for (const auto& [k, pointee] : variant.void_pointees)
        if (pointee != variant.void_element) words.push_back(std::to_string(k) + " " + pointee->spelling);
    for (const std::size_t k : variant.scalars) words.push_back("scalar " + std::to_string(k));
    for (const auto& [k, function] : variant.functions)
        words.push_back(std::to_string(k) + " " + linker.key(*function));
    for (const auto& [k, base] : variant.offsets)
        words.push_back(std::to_string(k) + " in " + std::to_string(base));
    if (variant.returns_by_parameter) words.emplace_back("into");
    if (variant.is_exported) words.emplace_back("exported");
    if (variant.is_original && !words.empty()) words.emplace_back("as it is");
    std::string suffix;
    for (const std::string& word : words) suffix += (suffix.empty() ? "<" : ", ") + word;
    return suffix.empty() ? "" : suffix + ">";
}

std::string name_of_copy(Linker& linker, const Function& callee, const Variant& variant) {
    std::string name = callee.name;
    if (variant.void_element) name += "_" + identifier_for(variant.void_element->spelling);
    for (const auto& [k, function] : variant.functions) name += "_" + function->name;
    return linker.unique_name(variant.returns_by_parameter ? name + "_into" : name);
}

/// The call of the user's function, where the IR has a parameter for its result.
std::string assigning_call(const Function& callee, bool needs_cast) {
    std::string list;
    for (std::size_t k = 0; k < callee.parameters.size(); ++k)
        list += (k == 0 ? "$" : ", $") + std::to_string(k);
    const std::string result = "*$" + std::to_string(callee.parameters.size());
    return result + " = " + (needs_cast ? "(__typeof__(" + result + "))" : "") +
           (callee.call_text.empty() ? callee.name + "(" + list + ")" : callee.call_text);
}

/// The key of a routine for this variant, which is made if need be. Nothing if no such copy can be made.
std::optional<std::string> routine_for(Lowering& l, const Function& callee, const Variant& variant) {
    const std::string suffix = suffix_of(l.linker, variant);
    std::string key = l.linker.key(callee) + suffix;
    const bool is_copy = !suffix.empty() && !variant.is_original;
    auto& routines = l.linker.program.routines;
    if (!l.whole.signatures.contains(key)) {
        l.whole.signatures[key] = lower_signature(l.whole, callee, variant);
        if (!suffix.empty() || !callee.body) {
            ir::Routine routine = lower_function(l.whole, callee, variant);
            if (is_copy) {
                routine.name = name_of_copy(l.linker, callee, variant);
                routine.origin = ir::Origin::Generated;
                routine.is_private = true;
                routine.call_text = routine.binding = "";
            } else if (variant.returns_by_parameter) {
                routine.call_text = assigning_call(callee, callee.result->kind == Type::Pointer &&
                                                               callee.result->element->kind != Type::Struct);
            }
            routines[key] = std::move(routine);
        }
    }
    const auto made = routines.find(key);
    if (!is_copy || made == routines.end() || made->second.unsupported.empty()) return key;
    if (callee.is_generated || variant.is_exported) throw ir::Refusal(made->second.unsupported);
    return std::nullopt;
}

bool is_scalar_address(const Argument& argument) {
    return argument.pointer && !ir::is_array(argument.pointer->var) && !argument.pointer->var->object;
}

/// Whether `later` can be passed as an offset from `first`, so that the callee can compare them.
bool can_share_base(Lowering& l, const Function& callee, const std::vector<Argument>& arguments,
                    std::size_t first, std::size_t later) {
    const auto is_candidate = [&](std::size_t k) {
        const Declaration& parameter = *callee.parameters[k];
        const Reach reach = l.flows.reach(&parameter);
        return arguments[k].pointer && reach.is_compared && reach.roams && !parameter.is_reference &&
               parameter.type->element->kind != Type::Array && !ends_in_void(*parameter.type);
    };
    return is_candidate(first) && is_candidate(later) &&
           in_one_array(*arguments[first].pointer, *arguments[later].pointer) &&
           (!callee.parameters[first]->type->element->is_const ||
            callee.parameters[later]->type->element->is_const);
}

Variant variant_for(Lowering& l, const Function& callee, const std::vector<Argument>& arguments,
                    const Receiver& receiver) {
    Variant variant;
    const bool wants_pointer = receiver.target && receiver.target->op == Op::Address;
    if (callee.result->kind == Type::Pointer && ends_in_void(*callee.result) && wants_pointer) {
        if (!receiver.pointee) refuse_type(l.position, *callee.result, "the result of '" + callee.name + "'");
        variant.void_element = &leaf_of(*receiver.pointee);
        for (const Type* level = callee.result->element;
             level->kind != Type::Void && variant.void_element->element; level = level->element)
            variant.void_element = variant.void_element->element;
    }
    bool is_retyped = variant.void_element != nullptr;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        const Declaration& parameter = *callee.parameters[k];
        if (const Type* given = arguments[k].void_pointee) {
            const Type* declared = l.layouts.declared_pointee(&parameter);
            is_retyped |= !declared || !l.flows.is_same(*declared, *given);
            variant.void_pointees[k] = given;
        }
        if (!callee.body) continue;
        if (is_scalar_address(arguments[k]) && !parameter.is_reference && !l.flows.reach(&parameter).roams)
            variant.scalars.insert(k);
        if (arguments[k].function && !l.flows.reach(&parameter).roams)
            variant.functions[k] = arguments[k].function;
        for (std::size_t base = 0; base < k && !variant.offsets.contains(k); ++base)
            if (!variant.offsets.contains(base) && can_share_base(l, callee, arguments, base, k))
                variant.offsets[k] = base;
    }
    if (!is_retyped) variant.void_pointees.clear();
    if (!variant.void_element && is_retyped) variant.void_element = variant.void_pointees.begin()->second;
    variant.returns_by_parameter = needs_result_parameter(l.flows, *callee.result, variant.void_element);
    variant.is_exported = callee.is_static && callee.body && &l.linker.unit_of(callee) != &l.unit;
    return variant;
}

Expr null_for(Lowering& l, const Var& parameter, Block& out) {
    if (parameter->storage == ir::Storage::Value) return ir::source_text({"0"}, ir::Type::Object);
    const Pointer given = parameter->rebinds_argument ? Pointer{parameter} : start_of(parameter);
    const Var handle = make_local(l, handle_for(given, "_null"));
    out.push_back(ir::bind(handle, nullptr, l.position));
    return ir::is_array(parameter) && !parameter->rebinds_argument ? ir::address(handle)
                                                                   : ir::address(handle, {ir::integer(0)});
}

Expr argument_for(Lowering& l, const Argument& argument, const Var& parameter, bool is_checked, Block& out) {
    const ir::Position& position = argument.node->position;
    if (argument.function) return function_address(l, *argument.function);
    if (!argument.pointer && !argument.value) return null_for(l, parameter, out);
    if (is_checked && argument.pointer.has_value() == (parameter->storage == ir::Storage::Value))
        refuse(position, "what this pointer points to is known on one side of the call only",
               "keep one type in each 'void *', and declare the function in one header");
    if (!argument.pointer) return argument.value;
    const Pointer& pointer = *argument.pointer;
    const bool is_single = parameter->rebinds_argument || !ir::is_array(parameter);
    if (is_checked && !have_same_elements(pointer, is_single ? Pointer{parameter} : start_of(parameter)))
        refuse_punning(*argument.node);
    if (is_single) return ir::address(pointer.var, pointer.subscripts);
    if (!ir::is_array(pointer.var) && pointer.var->object)
        refuse_type(position, *argument.node->type, "this argument");
    if (block_start(pointer) == pointer.subscripts.size() &&
        pointer.subscripts.size() < pointer.var->shape.size())
        refuse(position,
               "the address of the pointer '" + pointer.var->name + "' is used as an array, or kept",
               "pass an array of pointers");
    return address_of(pointer, ir::level_of(parameter, 0).end);
}

/// A Load, or the Address of a handle, for the result of a routine that has a parameter for it.
Expr receive_by_parameter(Lowering& l, const Var& parameter, const Expr& target, Block& out) {
    if (target) return as_operand(target);
    ir::Variable unused = *parameter;
    unused.scope = ir::Scope::Local;
    unused.rebinds_argument = false;
    if (unused.storage == ir::Storage::Reference) unused.storage = ir::Storage::Value;
    const Var var = make_local(l, std::move(unused));
    if (ir::is_handle(var)) out.push_back(ir::bind(var, nullptr, l.position));
    return ir::address(var);
}

/// The IR passes a record by reference, so it needs a copy if the callee could change it by another name.
bool may_change_in_call(Lowering& l, const Node& record, const Function& callee) {
    const bool is_lvalue = record.kind == Syntax::Variable || record.kind == Syntax::Member ||
                           record.kind == Syntax::Subscript || is_unary(record, "*");
    if (!is_lvalue || !callee.body) return false;
    if (const Declaration* whole = container_of(record)) {
        if (whole->type->is_const) return false;
        if (whole->kind == Declaration::Global || whole->kind == Declaration::StaticLocal) return true;
        if (!l.usage[whole].address_taken && whole->type->kind != Type::Array) return false;
    }
    // Copies of pointers would hide from a parallel loop what they point to.
    return !l.flows.holds_pointers(*record.type) || l.flows.rebinds(callee) ||
           std::ranges::any_of(callee.parameters, [&](const Declaration* parameter) {
               const Type* pointee =
                   parameter->type->kind == Type::Pointer ? parameter->type->element : nullptr;
               return pointee && !pointee->is_const &&
                      (pointee->kind != Type::Scalar || !l.flows.reach(parameter).steps);
           });
}

Argument kept_apart(Lowering& l, Argument argument, const Function& callee, Block& out) {
    const Node& node = *argument.node;
    if (!is_record(*node.type) || !may_change_in_call(l, node, callee)) return argument;
    const Place copy = make_temporary(l, *node.type, "argument", Holding::Whole, out);
    copy_object(l, copy, place_at(argument.value->var, argument.value->operands), *node.type, out);
    argument.value = as_operand(value_in(copy));
    return argument;
}

/// As in `cblas_dnrm2(3, &v.x, 1)`, where no source tells how far the callee reads.
void refuse_fields_as_array(const Lowering& l, const Node& argument) {
    const Node& address = without_casts(argument);
    if (!is_unary(address, "&") || address[0].kind != Syntax::Member || address[0].integer != 0) return;
    const std::vector<Field>& fields = l.linker.definition(*address[0][0].type).fields;
    const auto is_real = [](const Field& field) {
        return field.type->kind == Type::Scalar && ir::is_real(field.type->scalar);
    };
    if (fields.size() > 1 && std::ranges::all_of(fields, is_real))
        refuse(address.position,
               "the address of the field '" + fields[0].name + "' may be used as an array of all the fields",
               "copy the field, or the fields, into a variable of their own");
}

bool lower_maths_by_pointer(Lowering& l, const Function& callee, const std::vector<Argument>& arguments,
                            const Expr& target, Block& out) {
    if (callee.body || !callee.is_system || !target) return false;
    std::vector<Expr> operands;
    for (const Argument& argument : arguments) {
        if (argument.node->type->kind != Type::Scalar) return false;
        operands.push_back(argument.value);
    }
    const Expr value = apply_maths(callee.name, std::move(operands), target->type);
    if (value) store(l, target, value, out);
    return value != nullptr;
}

/// Inside a parallel region of the source, the derivative has one thread.
bool lower_thread_query(Lowering& l, const Function& callee, const Expr& target, Block& out) {
    const bool is_number = callee.name == "omp_get_thread_num";
    if (l.teams.empty() || callee.body || (!is_number && callee.name != "omp_get_num_threads")) return false;
    if (target) store(l, target, is_number ? thread_number() : thread_count(), out);
    return true;
}

} // namespace

Argument lower_argument(Lowering& l, const Node& node, const Type& wanted, Block& out) {
    const bool is_function = node.type->kind == Type::Function && wanted.kind == Type::Pointer;
    if ((wanted.kind != node.type->kind && !is_function) ||
        (wanted.kind == Type::Scalar && ir::is_real(wanted.scalar) != ir::is_real(node.type->scalar)) ||
        (is_record(wanted) && !l.flows.is_same(wanted, *node.type)))
        refuse(node.position,
               "this argument is not of the type in the function's definition, '" + wanted.spelling + "'",
               "declare the function in one header that both files include");
    Argument argument{.node = &node};
    if (wanted.kind == Type::Scalar) {
        argument.value = ir::convert(lower_value(l, node, out), wanted.scalar);
    } else if (wanted.kind != Type::Pointer) {
        argument.value = record_address(l, lower_record(l, node, out), wanted, out);
    } else if (const Function* function = known_function(l, node)) {
        argument.function = function;
    } else if (!is_null_pointer(node)) {
        if (ends_in_void(wanted)) argument.void_pointee = type_behind_void(l, node, wanted);
        if (argument.void_pointee || l.flows.is_followed(wanted))
            argument.pointer = lower_pointer(l, node, out, argument.void_pointee);
        else
            argument.value = as_operand(lower_object(l, node, out));
    }
    return argument;
}

void call_function(Lowering& l, const Function& callee, const std::vector<Argument>& arguments,
                   const Receiver& receiver, Block& out) {
    if (lower_maths_by_pointer(l, callee, arguments, receiver.target, out)) return;
    Variant variant = variant_for(l, callee, arguments, receiver);
    std::optional<std::string> key;
    if (callee.body && (!callee.is_passive || variant.is_exported)) key = routine_for(l, callee, variant);
    if (!key) {
        // It is still called as it is, where it carries no derivative.
        variant.functions.clear();
        variant.offsets.clear();
        variant.is_original = true;
        key = routine_for(l, callee, variant).value_or("");
    }
    const ir::Routine& signature = l.whole.signatures.at(*key);
    if (!callee.body && !signature.unsupported.empty()) throw ir::Refusal(signature.unsupported);
    std::vector<Expr> given;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        if (variant.functions.contains(k)) continue;
        if (!callee.body) refuse_fields_as_array(l, *arguments[k].node);
        const auto base = variant.offsets.find(k);
        const auto last = [&](std::size_t which) {
            return ir::convert(arguments[which].pointer.value_or(Pointer{}).subscripts.back(), ir::Type::I64);
        };
        given.push_back(base != variant.offsets.end()
                            ? ir::sub(last(k), last(base->second))
                            : argument_for(l, kept_apart(l, arguments[k], callee, out),
                                           signature.parameters.at(given.size()),
                                           signature.unsupported.empty(), out));
    }
    Expr target = receiver.target;
    const Var result = variant.returns_by_parameter ? signature.parameters.back() : signature.result;
    if (target && (!result || result->type != target->type || result->object != target->var->object ||
                   result->shape.size() != (target->op == Op::Address ? target->var->shape.size() : 0)))
        refuse(
            l.position,
            "the result of '" + callee.name + "', of type '" + callee.result->spelling +
                "', is used as another type",
            "declare the function in one header that both files include, and keep one type in each 'void *'");
    if (variant.returns_by_parameter)
        given.push_back(receive_by_parameter(l, result, std::exchange(target, nullptr), out));
    out.push_back(ir::call(*key, std::move(given), target, l.position));
}

void lower_call(Lowering& l, const Node& call, const Receiver& receiver, Block& out) {
    const Function* known = known_function(l, call[0]);
    if (!known) return lower_indirect_call(l, call, receiver, out);
    const Function& callee = *known;
    if (lower_thread_query(l, callee, receiver.target, out)) return;
    if (call[0].function && lower_message_call(l, call, receiver.target, out)) return;
    if (lower_runtime_call(l, call, receiver.target, out)) return;
    if (call[0].function && lower_opaque(l, call, receiver.target, out)) return;
    if (callee.is_variadic || callee.parameters.size() + 1 != call.children.size())
        refuse(call.position,
               "'" + callee.name + "' is not declared with one parameter for each of these arguments",
               "give it a prototype with a fixed list of parameters");
    std::vector<Argument> arguments;
    arguments.reserve(callee.parameters.size());
    for (std::size_t k = 0; k < callee.parameters.size(); ++k)
        arguments.push_back(lower_argument(l, call[k + 1], *callee.parameters[k]->type, out));
    call_function(l, callee, arguments, receiver, out);
}

} // namespace ebbtide::frontend::c
