// The functions and globals of C that stand for those of C++.
#include "frontend/clang/cxx/expander.h"

#include "frontend/clang/cxx/simplify.h"
#include "frontend/clang/usage.h"

#include <algorithm>
#include <utility>

namespace ebbtide::frontend::cxx {
namespace {

/// Whether the result comes back through one more parameter.
bool has_result_parameter(const Function& function, Form form) {
    const Type& result = *function.type->element;
    if (form != Form::Callable) return result.kind == Type::Record || result.kind == Type::Foreign;
    return result.kind == Type::Record && !result.record->is_plain;
}

/// An object that owns memory is taken by reference, and copied inside.
bool is_copied_inside(const Type& type, Form form) {
    return form == Form::Callable && type.kind == Type::Record && needs_destruction(type);
}

bool goes_by_pointer(const Type& type, Form form) {
    if (type.kind == Type::Reference) return type.element->kind != Type::Callable;
    return is_copied_inside(type, form) ||
           (form != Form::Callable && (type.kind == Type::Record || type.kind == Type::Foreign));
}

} // namespace

Translation::Translation(const Tree& tree, std::vector<std::unique_ptr<c::Unit>>& units)
    : build(tree, *units.at(0)), units_(units) {
    for (const auto& [key, function] : tree.functions) ++title_counts_[function.title];
}

c::Unit& Translation::unit_of(const std::string& file) {
    return **std::ranges::find(units_, file, [](const auto& unit) { return unit->path; });
}

Code Translation::constant(const Node& value) {
    const Syntax kind = value.kind == Kind::Integer ? Syntax::Integer
                        : value.kind == Kind::Real  ? Syntax::Real
                                                    : Syntax::List;
    Codes items;
    for (const Node* item : value.children)
        if (!is_empty(*item->type)) items.push_back(constant(*item));
    c::Node* node = build.make(kind, build.types.of(*value.type), std::move(items));
    node->integer = value.integer;
    node->real = value.real;
    return node;
}

const c::Declaration* Translation::outer_variable(const Variable& variable) {
    const c::Declaration*& known = variables_[&variable];
    if (known) return known;
    const c::Type* type = build.types.as_declared(*variable.type);
    c::Declaration& made =
        unit_of(variable.file)
            .declarations.emplace_back(c::Declaration{
                .kind = c::Declaration::Global,
                .name = variable.name,
                .type = variable.type->is_const ? build.types.constant(type) : type,
                .initialiser = variable.is_constant ? constant(*variable.initialiser) : nullptr,
                .is_static = variable.is_static || variable.is_constant,
                .is_defined = variable.is_defined,
                .is_thread_local = variable.is_thread_local,
                .is_system = variable.is_library,
                .position = variable.position});
    if (!variable.is_constant) made.container = variable.container;
    known = &made;
    return known;
}

void Translation::add_parameters(const Function& from, Form form, c::Function& to) {
    Layouts& types = build.types;
    const auto add = [&](std::string name, const c::Type* type, bool is_reference,
                         const ir::Position& position) {
        name.erase(0, from.is_library ? name.find_first_not_of('_') : 0);
        to.parameters.push_back(build.declaration({.kind = c::Declaration::Parameter,
                                                   .name = std::move(name),
                                                   .type = type,
                                                   .written_type = type,
                                                   .position = position,
                                                   .is_reference = is_reference}));
    };
    const auto spelled = [&](const Type& type) {
        return form == Form::Callable ? types.as_declared(type) : types.of(type);
    };
    if (from.self) add("self", types.pointer_to(spelled(*from.self)), false, from.position);
    for (const Variable* parameter : from.parameters) {
        const Type& type = *parameter->type;
        const bool is_copied = type.kind != Type::Reference && goes_by_pointer(type, form);
        const c::Type* held = is_copied_inside(type, form) ? types.constant(spelled(type)) : spelled(type);
        add(parameter->name, is_copied ? types.pointer_to(held) : held,
            form == Form::Callable && goes_by_pointer(type, form), parameter->position);
    }
    if (!has_result_parameter(from, form)) return;
    add(from.name + "_result", types.pointer_to(spelled(*from.type->element)), form == Form::Callable,
        from.position);
    const_cast<c::Declaration*>(to.parameters.back())->is_generated = true;
}

c::Function& Translation::declared(const Function& function, Form form) {
    c::Function*& known = functions_[{&function, form}];
    if (known) return *known;
    c::Function& to = unit_of(function.file).functions.emplace_back();
    known = &to;
    to.name = function.self ? function.self->record->name + "_" + function.name : function.name;
    to.result = has_result_parameter(function, form) ? build.types.nothing()
                                                     : build.types.of(*function.type->element);
    to.type = build.types.of(*function.type);
    add_parameters(function, form, to);
    to.is_variadic = function.is_variadic;
    to.is_system = function.is_library && !function.body;
    to.is_static = function.body && (function.is_internal || function.is_inline || form != Form::Callable);
    to.is_passive = function.is_passive;
    to.never_returns = function.never_returns;
    to.position = function.position.file ? function.position : build.position;
    to.first_statement = function.first_statement;
    to.end = function.end;
    if (function.body) undefined_[&to] = {&function, form};
    if (function.has_c_linkage && form == Form::Callable) return to;
    if (to.is_system) return to;

    to.key = function.title + (title_counts_[function.title] > 1 ? function.signature : "");
    to.is_generated = form != Form::Callable || (function.is_hidden && !function.self && function.body);
    if (form != Form::Callable) {
        to.key += (form == Form::Inner ? " inner " : " borrowed ") + std::to_string(functions_.size());
        return to;
    }
    to.container = function.container;
    to.binding = function.symbol;
    const bool is_private = function.is_hidden && function.self && function.self->record->has_name;
    to.call_text = is_private ? build.types.opened_call(function) : function.call_text;
    if (function.type->element->kind == Type::Reference) to.call_text = "(&" + to.call_text + ")";
    if (function.type->element->is_enum)
        to.call_text = "static_cast<" + function.type->element->bare_spelling + ">(" + to.call_text + ")";
    if (has_result_parameter(function, form))
        to.call_text = "$" + std::to_string(to.parameters.size() - 1) + " = " + to.call_text;
    return to;
}

void Translation::define(const c::Function& function) {
    for (std::vector<const c::Function*> pending{&function}; !pending.empty();) {
        const auto found = undefined_.extract(pending.back());
        pending.pop_back();
        if (!found) continue;
        const auto [from, form] = found.mapped();
        c::Function& to = *functions_.at({from, form});
        Expander(*this).expand(*from, form, to);
        c::any_node(to.body, [&](const c::Node& node) {
            if (node.function) pending.push_back(node.function);
            return false;
        });
    }
}

/// The body of a function that returns an object in the way of the original.
void Expander::hand_back(const Function& from, Form form, const c::Function& to, Codes arguments) {
    const Type& type = *from.type->element;
    const Code self = from.self ? b_.pointee(b_.name(to.parameters[0])) : nullptr;
    const bool is_object = type.kind == Type::Record || type.kind == Type::Foreign;
    const Code given = has_result_parameter(from, form) ? b_.pointee(b_.name(to.parameters.back())) : nullptr;
    Result result{is_object ? Result::Object : Result::Returned};
    if (is_object) result.at = form == Form::Callable ? temporary("result", b_.types.of(type)) : given;
    scopes_.emplace_back();
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        const Variable& parameter = *from.parameters[k];
        if (!is_copied_inside(*parameter.type, form) || parameter.type->is_const) continue;
        const Code own = temporary(parameter.name, b_.types.of(*parameter.type));
        duplicate(own, std::exchange(arguments[k], own), *parameter.type);
        scopes_.back().push_back({own, parameter.type});
    }
    // A `return` of C would skip the end of those copies.
    if (!is_object && !scopes_.back().empty()) result = prepare_result(type, nullptr, false, nullptr);
    expand_body(from, self, arguments, result);
    end_scopes(0);
    if (!result.at || form != Form::Callable) return;
    if (!given) return emit(b_.make(Syntax::Return, nullptr, {result.at}));
    copy(given, result.at, type);
    destroy(result.at, type);
}

void Expander::expand(const Function& from, Form form, c::Function& to) {
    b_.position = to.position;
    Codes arguments;
    for (std::size_t k = 0; k < from.parameters.size(); ++k) {
        const Code given = b_.name(to.parameters[k + (from.self ? 1 : 0)]);
        arguments.push_back(goes_by_pointer(*from.parameters[k]->type, form) ? b_.pointee(given) : given);
    }
    if (form != Form::Inner)
        for (const c::Declaration* parameter : to.parameters)
            if (form == Form::Callable || !has_result_parameter(from, form) ||
                parameter != to.parameters.back())
                borrowed_.emplace(parameter, nullptr);
    try {
        to.body = simplified(b_, b_.block(collect([&] { hand_back(from, form, to, arguments); })));
        c::any_node(to.body, [&](const c::Node& node) {
            if (node.kind == Syntax::Other) to.refusals.push_back(refusals_.at(node.integer));
            return false;
        });
    } catch (const ir::Refusal& refusal) {
        to.refusals = refusal.errors;
    }
    if (!to.refusals.empty() || !to.body) to.body = b_.block({});
}

} // namespace ebbtide::frontend::cxx
