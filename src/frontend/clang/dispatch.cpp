// A call through a function pointer is a chain of tests and direct calls, over all that it could point to.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

std::string qualified_name(const Function& function) {
    return function.container.empty() ? function.name : function.container + "::" + function.name;
}

bool can_name(const Lowering& l, const Function& function) {
    return function.is_static
               ? &l.linker.unit_of(function) == &l.unit
               : l.unit.names.contains(function.container.empty() ? function.name : function.container);
}

/// The key of a routine, beside the function, that tells whether a pointer points to it.
std::string recogniser(Lowering& l, const Function& function, const Var& pointer) {
    const std::string key = l.linker.key(function) + "<is>";
    if (l.whole.signatures.contains(key)) return key;
    const Var parameter = ir::make_variable({.name = "pointer",
                                             .type = ir::Type::Object,
                                             .scope = ir::Scope::Parameter,
                                             .generated = true,
                                             .object = pointer->object});
    ir::Routine routine{.name = l.linker.unique_name("is_" + function.name),
                        .origin = ir::Origin::Generated,
                        .is_private = true,
                        .parameters = {parameter},
                        .result = ir::temporary("matches", ir::Type::Bool),
                        .position = function.position};
    l.whole.signatures[key] = routine;
    const ir::Snippet test{.text = "$1 = $0 == " + qualified_name(function) + ";",
                           .file = std::make_shared<const std::string>(l.linker.unit_of(function).path)};
    routine.body.push_back(ir::opaque(test, {ir::address(parameter), ir::address(routine.result)},
                                      {routine.result}, ir::Effect::None, function.position));
    l.linker.program.routines[key] = std::move(routine);
    return key;
}

Expr points_to(Lowering& l, const Expr& pointer, const Function& function, Block& out) {
    if (can_name(l, function))
        return ir::source_text(snippet_of(l, "$0 == " + qualified_name(function)), ir::Type::Bool, {pointer});
    Expr matches =
        ir::load(make_local(l, {.name = "is_" + function.name, .type = ir::Type::Bool, .generated = true}));
    out.push_back(ir::call(recogniser(l, function, pointer->var), {pointer}, matches, l.position));
    return matches;
}

/// A function that takes its `void *` for something else cannot be the one that is meant.
bool suits(Lowering& l, const Function& function, const std::vector<Argument>& arguments) {
    if (function.is_variadic || function.parameters.size() != arguments.size()) return false;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        const Type* taken = l.flows.converted_to(function.parameters[k]);
        if (taken && arguments[k].void_pointee && !l.flows.is_same(*taken, *arguments[k].void_pointee))
            return false;
    }
    return true;
}

/// With no function of that type in the program, it is one of the caller's, whose source was not given.
void call_unknown(Lowering& l, const Node& call, const Expr& pointer, const Receiver& receiver, Block& out) {
    const std::string name = call[0].variable ? call[0].variable->name : "function pointer";
    ir::Routine routine{.name = name, .origin = ir::Origin::External, .position = call.position};
    std::vector<Expr> given{pointer};
    routine.parameters.push_back(ir::make_variable({.name = "function",
                                                    .type = ir::Type::Object,
                                                    .scope = ir::Scope::Parameter,
                                                    .object = pointer->var->object}));
    for (std::size_t k = 1; k < call.children.size(); ++k) {
        const Argument argument = lower_argument(l, call[k], *call[k].type, out);
        ir::Variable parameter = argument.pointer ? handle_for(*argument.pointer, "") : ir::Variable{};
        if (argument.pointer) {
            given.push_back(ir::address(argument.pointer->var, argument.pointer->subscripts));
            parameter.storage = ir::Storage::Reference;
            if (!ir::is_array(argument.pointer->var)) parameter.shape.clear();
            if (call[k].type->element->is_const) parameter.intent = ir::Intent::In;
        } else {
            given.push_back(argument.value ? argument.value : lower_object(l, call[k], out));
            parameter.type = given.back()->type;
            if (parameter.type == ir::Type::Object)
                lay_out(l, *call[k].type, nullptr, {.type = call[k].type, .position = call.position},
                        parameter);
            parameter.storage = ir::Storage::Value;
            parameter.shape.clear();
            parameter.links.clear();
        }
        parameter.name = "argument";
        parameter.scope = ir::Scope::Parameter;
        routine.parameters.push_back(ir::make_variable(std::move(parameter)));
        routine.call_text += (k == 1 ? "$" : ", $") + std::to_string(k);
    }
    routine.call_text = "$0(" + routine.call_text + ")";
    if (receiver.target) {
        if (receiver.target->op == Op::Address || receiver.target->var->object)
            refuse_type(call.position, *call.type, "this result");
        routine.result = ir::temporary("result", receiver.target->type);
    }
    const std::string key = "<" + l.linker.unique_name(name) + ">";
    l.whole.signatures[key] = l.linker.program.routines[key] = std::move(routine);
    out.push_back(ir::call(key, std::move(given), receiver.target, l.position));
}

ir::Stmt stop(const Lowering& l, const Node& call) {
    const std::string file =
        call.position.file ? call.position.file->substr(call.position.file->rfind('/') + 1) : "";
    const std::string message = file + ":" + std::to_string(call.position.line) +
                                ": this pointer points to no function that Ebbtide was given\n";
    return ir::opaque({"fputs(" + ir::escaped(string_literal(message)) + ", stderr); abort();"}, {}, {},
                      ir::Effect::Output, l.position);
}

} // namespace

const Function* known_function(Lowering& l, const Node& pointer) {
    if (pointer.kind == Syntax::Function) return &l.linker.definition(*pointer.function);
    if (is_unary(pointer, "&") ? pointer[0].type->kind == Type::Function
                               : is_unary(pointer, "*") && pointer.type->kind == Type::Function)
        return known_function(l, pointer[0]);
    const auto place = l.places.find(pointer.variable);
    return place == l.places.end() ? nullptr : place->second.function;
}

Expr function_address(Lowering& l, const Function& function) {
    if (!can_name(l, function))
        refuse(l.position, "'" + function.name + "' is not declared in this file", "declare it in a header");
    return ir::source_text(snippet_of(l, qualified_name(function)), ir::Type::Object);
}

void lower_indirect_call(Lowering& l, const Node& call, const Receiver& receiver, Block& out) {
    const Node* source = &call[0];
    while (source->type->kind == Type::Function && is_unary(*source, "*")) source = source->children[0];
    if (source->type->kind != Type::Pointer) refuse_construct(*source);
    Expr pointer = as_operand(lower_object(l, *source, out));
    if (pointer->op != Op::Address) {
        const Expr copy = value_in(make_temporary(l, *source->type, "function", Holding::Whole, out));
        store(l, copy, pointer, out);
        pointer = as_operand(copy);
    }
    const std::vector<const Function*>& candidates = l.flows.candidates(called_type(call));
    if (candidates.empty()) return call_unknown(l, call, pointer, receiver, out);

    std::vector<Argument> arguments;
    for (std::size_t k = 1; k < call.children.size(); ++k) {
        const std::vector<const Declaration*>& parameters = candidates.front()->parameters;
        arguments.push_back(lower_argument(
            l, call[k], k <= parameters.size() ? *parameters[k - 1]->type : *call[k].type, out));
    }
    Block* rest = &out;
    for (const Function* candidate : candidates) {
        if (!suits(l, *candidate, arguments)) continue;
        ir::Stmt choice = ir::if_then(points_to(l, pointer, *candidate, *rest), {}, {}, l.position);
        call_function(l, *candidate, arguments, receiver, choice.body);
        rest = &rest->emplace_back(std::move(choice)).otherwise;
    }
    rest->push_back(stop(l, call));
    if (receiver.target && receiver.target->op == Op::Load && !receiver.target->var->object)
        store(l, receiver.target, ir::integer(0), *rest);
}

} // namespace ebbtide::frontend::c
