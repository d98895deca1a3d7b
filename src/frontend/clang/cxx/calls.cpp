// Calls: expanded in place, chosen at run time, or kept.
#include "frontend/clang/cxx/expander.h"

#include "frontend/clang/usage.h"

#include <algorithm>

namespace ebbtide::frontend::cxx {
namespace {

constexpr int most_expansions = 200000;
constexpr std::size_t deepest_expansion = 150;

int count_returns(const Node* node) {
    if (!node) return 0;
    int count = node->kind == Kind::Return ? 1 : 0;
    for (const Node* child : node->children) count += count_returns(child);
    return count;
}

/// Whether the only way out is a `return` at its end.
bool has_one_way_out(const Function& function) {
    const Node* last = function.body;
    while (last && last->kind == Kind::Block && !last->children.empty()) last = last->children.back();
    return last && last->kind == Kind::Return && count_returns(function.body) == 1;
}

bool overrides(const Function& method, const Function& earlier) {
    return &method == &earlier || std::ranges::any_of(method.overridden, [&](const Function* next) {
        return overrides(*next, earlier);
    });
}

const Function* overrider(const Class& record, const Function& method) {
    for (const Function* own : record.virtuals)
        if (overrides(*own, method)) return own;
    const Function* best = nullptr;
    for (const Class* base : record.bases)
        if (const Function* found = overrider(*base, method); found && (!best || overrides(*found, *best)))
            best = found;
    return best;
}

/// Whether a call of the original can be written with C's operands.
bool can_be_called(const Function& function) {
    const auto fits = [](const Type* type) {
        return type->kind != Type::Foreign && (type->kind != Type::Record || type->record->is_plain);
    };
    return !function.is_hidden && !function.is_variadic && fits(function.type->element) &&
           std::ranges::all_of(function.type->parameters, fits);
}

/// A static variable that changes, or a lock: neither can be moved into the caller.
bool has_tied_variable(const Node* node) {
    if (!node || node->type) return false;
    if (node->kind != Kind::Declare) return std::ranges::any_of(node->children, has_tied_variable);
    return std::ranges::any_of(node->children, [](const Node* item) {
        const Variable& variable = *item->variable;
        return (variable.kind == Variable::StaticLocal && !variable.is_constant &&
                !variable.type->is_const) ||
               (variable.type->kind == Type::Foreign && !variable.type->is_assignable);
    });
}

/// Whether it is called as it stands, although it works on objects.
bool is_never_expanded(const Function& function) {
    return !function.body || function.is_passive ||
           (!function.is_library && can_be_called(function) && has_tied_variable(function.body));
}

bool is_of_c_library(const Function& function) {
    return function.is_library && !function.body &&
           (function.has_c_linkage || function.name.starts_with("__builtin_"));
}

/// Its handles are foreign, but lowering knows what it does with its buffers.
bool is_of_mpi(const Function& function) {
    return !function.body && function.has_c_linkage && function.name.starts_with("MPI_");
}

} // namespace

bool stays_a_routine(const Function& function, const Layouts& types) {
    if (function.is_library || function.self) return false;
    return is_c_type(*function.type->element) &&
           std::ranges::all_of(function.type->parameters, [&](const Type* type) {
               if (type->kind == Type::Pointer && types.is_numbered(*type->element)) return false;
               return is_c_type(*type) ||
                      (type->kind == Type::Reference && type->element->kind == Type::Scalar &&
                       !type->element->is_enum && !function.is_inline);
           });
}

/// The place that a parameter or a reference stands for.
Code Expander::bound(const Node& argument, const Type& wanted, const std::string& name) {
    if (referred(wanted).kind == Type::Callable) return saved(function_value(argument), name);
    if (wanted.kind != Type::Reference) {
        if (argument.is_place && wanted.kind == Type::Record) return stable(place(argument));
        if (wanted.kind == Type::Record || wanted.kind == Type::Foreign)
            return materialise(argument, scopes_.size() - 1, name);
        const Code given = read(argument);
        const bool keeps_class = wanted.kind == Type::Pointer && wanted.element->kind == Type::Record &&
                                 given->type->kind == c::Type::Pointer &&
                                 given->type->element->kind == c::Type::Struct;
        const Code copy = temporary(name, keeps_class ? given->type : b_.types.of(wanted));
        store(copy, given);
        return copy;
    }
    if (argument.kind == Kind::Temporary)
        return materialise(argument[0], argument.integer != 0 ? frame().block_scope : scopes_.size() - 1,
                           name);
    // A pointer that is chosen at run time would cost far more than a copy.
    const bool is_number = wanted.element->kind == Type::Scalar && wanted.element->is_const;
    const bool is_chosen = argument.kind == Kind::Conditional ||
                           (argument.kind == Kind::Call && count_returns(argument.function->body) > 1);
    const Code found = is_number && is_chosen ? read(argument) : place(argument);
    if (!is_number || (!is_chosen && found->kind != Syntax::Text)) return stable(found);
    const Code copy = temporary(name, b_.types.of(*wanted.element));
    store(copy, found);
    return copy;
}

Codes Expander::bind_all(Arguments arguments, const Type& callable, const Function* names) {
    if (arguments.size() != callable.parameters.size())
        refuse("this call has a variable number of arguments",
               "give the function a fixed list of parameters");
    Codes places;
    places.reserve(arguments.size());
    for (std::size_t k = 0; k < arguments.size(); ++k)
        places.push_back(
            bound(*arguments[k], *callable.parameters[k], names ? names->parameters[k]->name : ""));
    return places;
}

/// `only` is the function that is called, if that is known.
Expander::Result Expander::prepare_result(const Type& type, Code target, bool is_read, const Function* only) {
    const std::string name = only ? only->name + "_result" : "result";
    if (type.kind == Type::Void) return {};
    if (type.kind == Type::Record) return {Result::Object, target};
    if (type.kind == Type::Foreign) return {Result::Object, temporary(name, local_type(type))};
    if (type.kind != Type::Reference) return {Result::Value, temporary(name, b_.types.of(type))};
    if (only && has_one_way_out(*only) && !is_never_expanded(*only) && !is_recursive(*only))
        return {Result::Place};
    const bool is_number = type.element->kind == Type::Scalar || type.element->kind == Type::Pointer;
    if (is_read && is_number) return {Result::Value, temporary(name, b_.types.of(*type.element))};
    return {Result::Address, temporary(name, b_.types.of(type))};
}

Code Expander::finish(const Result& result) {
    // Its `return` was refused.
    if (result.kind == Result::Place && !result.at) throw ir::Refusal({});
    return result.kind == Result::Address ? b_.pointee(result.at) : result.at;
}

/// The library's own functions come round again through the user's code, as std::for_each does.
bool Expander::is_recursive(const Function& function) const {
    bool passed_user = false;
    for (auto open = frames_.rbegin(); open != frames_.rend(); ++open) {
        if (open->function == &function && (!function.is_library || !passed_user)) return true;
        passed_user = passed_user || !open->function->is_library;
    }
    return false;
}

void Expander::expand_body(const Function& function, Code self, const Codes& arguments, Result& result) {
    if (++expansions_ > most_expansions || frames_.size() > deepest_expansion)
        refuse("the methods and templates that this calls are too many to expand",
               "choose a head further down");
    const std::string label = std::to_string(expansions_);
    Frame& opened = frames_.emplace_back(Frame{.function = &function,
                                               .self = self,
                                               .result = result,
                                               .first_scope = scopes_.size(),
                                               .block_scope = scopes_.size(),
                                               .label = label});
    for (std::size_t k = 0; k < arguments.size(); ++k) opened.places[function.parameters[k]] = arguments[k];
    Codes body = collect([&] {
        if (function.is_constructor) note_class();
        block(*function.body);
    });
    result = frame().result;
    frames_.pop_back();
    const auto leaves = [&](const c::Node& node) { return node.kind == Syntax::Goto && node.text == label; };
    if (!body.empty() && leaves(*body.back())) body.pop_back();
    out_->insert(out_->end(), body.begin(), body.end());
    if (std::ranges::any_of(body, [&](Code item) { return c::any_node(item, leaves); }))
        emit(b_.make(Syntax::Label, nullptr, {}, label));
}

Code Expander::routine_call(const Function& function, Form form, Codes arguments) {
    const c::Function& callee = translation_.declared(function, form);
    for (std::size_t k = 0; k < std::min(arguments.size(), callee.parameters.size()); ++k)
        if (arguments[k]->type->kind == c::Type::Pointer)
            arguments[k] = b_.cast(arguments[k], callee.parameters[k]->type);
    c::Node* named = b_.make(Syntax::Function, callee.type);
    named->function = &callee;
    arguments.insert(arguments.begin(), named);
    return b_.make(Syntax::Call, callee.result, std::move(arguments));
}

void Expander::call_routine(const Function& function, Code self, const Codes& arguments, Result& result) {
    const bool is_kept = is_never_expanded(function) || stays_a_routine(function, b_.types);
    if (is_kept && !stays_a_routine(function, b_.types) && !can_be_called(function))
        refuse("'" + function.title + "' " +
                   (function.body ? "is passive, but generated code cannot call it"
                                  : "is needed, but its source was not given"),
               function.body ? "remove its mark, or make it public and pass objects to it by reference"
                             : "add the file that defines it to the command");
    Codes given;
    if (function.self && self) given.push_back(b_.address(self));
    if (function.self && !self) given.push_back(b_.zero(b_.types.pointer_to(b_.types.of(*function.self))));
    for (std::size_t k = 0; k < arguments.size(); ++k) {
        const Type& type = *function.type->parameters[k];
        const bool is_pointed_at = (type.kind == Type::Reference && type.element->kind != Type::Callable) ||
                                   (!is_kept && (type.kind == Type::Record || type.kind == Type::Foreign));
        given.push_back(is_pointed_at ? b_.address(arguments[k]) : arguments[k]);
    }
    if (!is_kept && result.kind == Result::Object) given.push_back(b_.address(result.at));
    const bool borrows = std::ranges::any_of(given, [&](Code x) {
        return x->type->kind == c::Type::Pointer && x->type->element->kind == c::Type::Struct &&
               is_borrowed(x);
    });
    const Code made = routine_call(function,
                                   is_kept   ? Form::Callable
                                   : borrows ? Form::InnerBorrowed
                                             : Form::Inner,
                                   std::move(given));
    if (made->type->kind == c::Type::Void || result.kind == Result::None) return emit(made);
    const bool is_read = result.kind == Result::Value && function.type->element->kind == Type::Reference;
    store(result.at, is_read ? b_.pointee(made) : made);
}

void Expander::invoke(const Function& function, Code self, const Codes& arguments, Result& result) {
    if (is_never_expanded(function) || stays_a_routine(function, b_.types) || is_recursive(function))
        call_routine(function, self, arguments, result);
    else
        expand_body(function, self, arguments, result);
}

/// As in C, with its arguments left in the expression.
Code Expander::kept_call(const Node& node) {
    const Function& function = *node.function;
    Codes arguments;
    for (std::size_t k = 0; k < node.children.size(); ++k) {
        const Type* wanted = k < function.type->parameters.size() ? function.type->parameters[k] : nullptr;
        if (!wanted || wanted->kind != Type::Reference) {
            arguments.push_back(value(node[k]));
            continue;
        }
        Code found = place(node[k]);
        if (found->kind == Syntax::Text || found->type->is_const) {
            const Code copy = temporary(function.parameters[k]->name, b_.types.of(*wanted->element));
            if (!wanted->element->is_const)
                refuse("an element of a foreign container is passed by reference",
                       "copy it to a variable first");
            if (found->kind != Syntax::Subscript) {
                store(copy, found);
                found = copy;
            }
        }
        arguments.push_back(b_.address(found));
    }
    const auto is_foreign = [](Code x) {
        return x->type->kind == c::Type::Other ||
               (x->kind == Syntax::Text && x->type->kind != c::Type::Scalar);
    };
    if (function.is_library && !is_of_mpi(function) && std::ranges::any_of(arguments, is_foreign))
        return b_.text(node.text, arguments, b_.types.of(*node.type),
                       function.name == "printf" || function.name == "puts" ? ir::Effect::Output
                                                                            : ir::Effect::External);
    return routine_call(function, Form::Callable, std::move(arguments));
}

Code Expander::is_of_class(Code object, const std::vector<const Class*>& classes) {
    Code test = b_.integer(0, ir::Type::Bool);
    for (const Class* record : classes)
        test = b_.binary(
            "||", test,
            b_.binary("==", member(object, nullptr), b_.integer(b_.types.number_of(*record), ir::Type::I32)));
    return test;
}

/// Acts for the class that `object` has at run time. Classes of one `group` share a branch; null has none.
void Expander::by_class(Code object, const Class& base, const std::function<const void*(const Class&)>& group,
                        const std::function<void(const Class&)>& act) {
    std::vector<std::vector<const Class*>> groups;
    for (const Class* record : b_.types.descendants(base)) {
        if (!group(*record)) continue;
        const auto found = std::ranges::find(groups, group(*record),
                                             [&](const auto& classes) { return group(*classes[0]); });
        (found == groups.end() ? groups.emplace_back() : *found).push_back(record);
    }
    if (groups.empty())
        refuse("no class that implements '" + base.spelling + "' was given",
               "add the file that defines one to the command");
    // The caller's object may be of a class that no file shows.
    Codes rest;
    if (is_borrowed(object))
        rest.push_back(stop("an object of a class that Ebbtide was not given derives from " + base.name));
    bool is_last = rest.empty();
    for (auto classes = groups.rbegin(); classes != groups.rend(); ++classes, is_last = false) {
        Codes branch = collect([&] { scoped([&] { act(*classes->front()); }); });
        if (branch.empty() && rest.empty()) continue;
        rest = is_last ? std::move(branch)
                       : Codes{b_.choice(is_of_class(object, *classes), std::move(branch), std::move(rest))};
    }
    out_->insert(out_->end(), rest.begin(), rest.end());
}

Code Expander::call(const Node& node, Code target, bool is_read) {
    const Function& function = *node.function;
    if (Code result = nullptr; function.is_library && intrinsic(node, result)) return result;
    const auto as_it_is = [&](Code object) {
        const Code text = as_text(node, object);
        if (!target) return text;
        if (!node.type->record->is_plain)
            refuse("'" + function.title + "' returns a '" + node.type->spelling +
                       "', but its source is not read",
                   function.is_library ? "fill the object in a loop instead"
                                       : "add the file that defines it to the command");
        emit(b_.text("$0 = $1", {target, text}, b_.types.nothing()));
        return target;
    };
    if ((is_of_mpi(function) || (is_of_c_library(function) && !function.is_foreign)) && !target)
        return kept_call(node);
    if (is_of_c_library(function) && is_c_type(*function.type) &&
        function.name.find("time") == std::string::npos)
        return kept_call(node);
    const bool is_virtual = node.integer != 0;
    if (function.is_foreign ||
        (!function.body && !is_virtual &&
         (function.is_library || !(stays_a_routine(function, b_.types) || can_be_called(function)))))
        return as_it_is(nullptr);
    // A static method may be called through an object.
    const bool has_object =
        function.self || (node.children.size() > function.parameters.size() && !function.is_variadic);
    if (stays_a_routine(function, b_.types) && !has_object) return kept_call(node);

    Code self = has_object ? place(node[0]) : nullptr;
    if (self && self->kind == Syntax::Text && function.is_library) return as_it_is(self);
    if (self) self = stable(self);
    const Codes arguments =
        bind_all(Arguments(node.children).subspan(has_object ? 1 : 0), *function.type, &function);
    Result result =
        prepare_result(*function.type->element, target, is_read, is_virtual ? nullptr : &function);
    if (!is_virtual) {
        invoke(function, self, arguments, result);
        return finish(result);
    }
    const Class& declared = *function.self->record;
    const Class& base = derives_from(*node[0].type->record, declared) ? *node[0].type->record : declared;
    by_class(
        self, base,
        [&](const Class& record) {
            const Function* found = overrider(record, function);
            return found && (found->body || !record.is_abstract) ? found : nullptr;
        },
        [&](const Class& record) { invoke(*overrider(record, function), self, arguments, result); });
    return finish(result);
}

Code Expander::call_through(const Node& node, Code target, bool is_read) {
    const Type& callable = node[0].type->kind == Type::Pointer ? *node[0].type->element : *node[0].type;
    if (callable.kind != Type::Callable)
        refuse("a call through a pointer to a member is not supported", "use a lambda instead");
    const Code callee = node[0].type->kind == Type::Callable ? function_value(node[0]) : value(node[0]);
    const Arguments given = Arguments(node.children).subspan(1);
    if (!b_.types.is_numbered(callable)) {
        Codes parts{callee};
        for (const Node* argument : given) parts.push_back(value(*argument));
        return b_.make(Syntax::Call, b_.types.of(*node.type), std::move(parts));
    }
    if (is_borrowed(callee))
        refuse("this function of objects or references is chosen outside the head",
               "call it by its name, or choose it inside the head");
    const Code number = saved(callee, "callee");
    const Codes arguments = bind_all(given, callable, nullptr);
    Result result = prepare_result(*callable.element, target, is_read, nullptr);
    const std::vector<const Function*> targets = b_.types.targets(callable);
    Codes rest;
    for (std::size_t k = targets.size(); k > 0; --k) {
        Codes branch = collect([&] { scoped([&] { invoke(*targets[k - 1], nullptr, arguments, result); }); });
        const Code is_chosen =
            b_.binary("==", number, b_.integer(static_cast<std::int64_t>(k), ir::Type::I32));
        rest = k == targets.size() ? std::move(branch)
                                   : Codes{b_.choice(is_chosen, std::move(branch), std::move(rest))};
    }
    out_->insert(out_->end(), rest.begin(), rest.end());
    return finish(result);
}

} // namespace ebbtide::frontend::cxx
