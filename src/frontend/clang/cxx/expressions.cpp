// Values and places.
#include "frontend/clang/cxx/expander.h"

#include "frontend/clang/usage.h"

#include <algorithm>

namespace ebbtide::frontend::cxx {
namespace {

const c::Declaration* variable_of(Code place) {
    while (place->kind == Syntax::Member) place = place->children[0];
    return place->kind == Syntax::Variable ? place->variable : nullptr;
}

bool is_step(const Node& node) {
    return node.kind == Kind::Unary && (node.text.ends_with("++") || node.text.ends_with("--"));
}

} // namespace

Code Expander::temporary(const std::string& name, const c::Type* type) {
    const std::size_t start = name.find_first_not_of('_');
    const c::Declaration* made =
        b_.declaration({.name = start == std::string::npos ? "value" : name.substr(start),
                        .type = type,
                        .position = b_.position,
                        .is_generated = true});
    emit(b_.declare(made));
    return b_.name(made);
}

Code Expander::saved(Code value, const std::string& name) {
    if (is_fixed_value(value)) return value;
    const Code copy = temporary(name, value->type->kind == c::Type::Scalar && value->type->is_const
                                          ? b_.types.scalar(value->type->scalar)
                                          : value->type);
    store(copy, value);
    return copy;
}

Code Expander::stable(Code place) {
    if (place->kind == Syntax::Text) return foreign_reference(place);
    if (place->kind == Syntax::Member) return b_.rebuild(*place, {stable(place->children[0])});
    if (is_unary(place, "*")) return b_.pointee(saved(place->children[0], "pointer"));
    if (place->kind != Syntax::Subscript) return place;
    const Code start = place->children[0];
    const Code elements = is_decay(start) ? stable(start->children[0]) : saved(start, "elements");
    return b_.element(elements, saved(place->children[1], "index"));
}

bool Expander::is_borrowed(Code code) const {
    if (code->kind == Syntax::Variable)
        return code->variable->kind == c::Declaration::Global ||
               code->variable->kind == c::Declaration::StaticLocal ||
               borrowed_.contains({code->variable, nullptr});
    if (code->kind == Syntax::Member && code->type->kind == c::Type::Pointer) {
        const Field* field = b_.types.field_at(*(*code)[0].type, code->integer);
        const c::Declaration* whole = variable_of(code);
        if (whole ? borrowed_.contains({whole, field}) || borrowed_.contains({nullptr, field})
                  : borrowing_fields_.contains(field))
            return true;
    }
    if (code->kind == Syntax::Text) return true;
    return std::ranges::any_of(code->children, [&](Code part) {
        return part && part->type && part->type->kind != c::Type::Scalar && is_borrowed(part);
    });
}

void Expander::store(Code target, Code value) {
    const Field* field =
        target->kind == Syntax::Member ? b_.types.field_at(*(*target)[0].type, target->integer) : nullptr;
    if (target->kind == Syntax::Member &&
        (!field || (field->owner->is_library &&
                    (field->owner->name == "vector" || field->owner->name.ends_with("_ptr")))) &&
        is_borrowed(target->children[0]))
        refuse("this changes the size or the storage of a '" + (*target)[0].type->spelling +
                   "' that the head receives",
               "size it before the head is called, and assign to its elements");
    if (target->type->kind == c::Type::Pointer && is_borrowed(value)) {
        borrowed_.emplace(variable_of(target), field);
        if (field) borrowing_fields_.insert(field);
    }
    emit(b_.assign(target, value));
}

Code Expander::member(Code object, const Field* field) {
    const bool is_only_modelled = field && field->owner->is_library &&
                                  (field->owner->name == "function" ||
                                   field->owner->name == "__vector_iterator" || field->name == "owners");
    if (is_only_modelled && is_borrowed(object))
        refuse("a '" + object->type->spelling + "' that the head receives is not supported here",
               "make it inside the head, or choose a head that does");
    const Code found = b_.member(object, field);
    if (!found)
        refuse("a '" + object->type->spelling +
                   "' is used as an object of another class, or holds one of its own kind",
               "keep such objects behind pointers to a base with virtual functions");
    return found;
}

Code Expander::variable(const Variable& variable) {
    if (const auto found = frame().places.find(&variable); found != frame().places.end()) {
        if (!found->second) throw ir::Refusal({});
        return found->second;
    }
    const Type& type = *variable.type;
    const bool is_foreign =
        referred(type).kind == Type::Foreign && b_.types.of(referred(type))->kind != c::Type::Struct;
    if (variable.kind == Variable::Global && is_foreign)
        return b_.text((variable.container.empty() ? "" : variable.container + "::") + variable.name, {},
                       b_.types.of(referred(type)));
    if (variable.is_constant || (variable.kind == Variable::Global && type.kind != Type::Reference))
        return b_.name(translation_.outer_variable(variable));
    refuse("'" + variable.name + "' is a global reference, or is declared where this code cannot reach it",
           "pass it as an argument");
}

Code Expander::function_value(const Node& node) {
    if (node.kind == Kind::Unary) return node.text == "*" ? value(node[0]) : function_value(node[0]);
    if (node.kind == Kind::Variable) return variable(*node.variable);
    if (node.kind == Kind::Member) return member(place(node[0]), node.field);
    if (node.kind == Kind::Call) return call(node, nullptr, true);
    if (node.kind != Kind::Function) refuse("this use of a function is not supported", "call it by its name");
    if (b_.types.is_numbered(*node.type)) {
        const auto targets = b_.types.targets(*node.type);
        return b_.integer(std::ranges::find(targets, node.function) - targets.begin() + 1, ir::Type::I32);
    }
    const c::Function& function = translation_.declared(*node.function, Form::Callable);
    c::Node* named = b_.make(Syntax::Function, function.type);
    named->function = &function;
    return named;
}

/// Gives its target.
Code Expander::assignment(const Node& node) {
    if (node.type->kind == Type::Record) {
        const Code source = stable(place(node[1]));
        const Code target = stable(place(node[0]));
        copy(target, source, *node.type);
        return target;
    }
    Code given = node.kind == Kind::Assign ? value(node[1]) : nullptr;
    Code target = nullptr;
    const Codes finding = collect([&] { target = place(node[0]); });
    if (given && !finding.empty() && given->type->kind != c::Type::Other && given->kind != Syntax::Text)
        given = saved(given);
    out_->insert(out_->end(), finding.begin(), finding.end());
    if (target->kind == Syntax::Text) {
        const Codes parts = given ? Codes{target, given} : Codes{target};
        emit(b_.text(given ? "$0 " + node.text + "= $1" : node.text.substr(node.text.size() - 2) + "$0",
                     parts, b_.types.nothing(), ir::Effect::External));
    } else if (node.text.empty()) {
        store(target, given);
    } else {
        c::Node* update = given ? b_.make(Syntax::Assign, target->type, {target, given}, node.text)
                                : b_.make(Syntax::Unary, target->type, {target}, node.text);
        if (given) update->operand_type = b_.types.of(*node.operand_type);
        emit(update);
    }
    return target;
}

Code Expander::chosen(const Node& node, const c::Type* type, const std::function<Code(const Node&)>& branch) {
    const Code condition = value(node[0]);
    if (condition->kind == Syntax::Integer) return branch(node[condition->integer != 0 ? 1 : 2]);
    Codes steps[2];
    Code values[2] = {nullptr, nullptr};
    for (const std::size_t k : {0U, 1U})
        steps[k] = collect([&] {
            scoped([&] {
                if (node[k + 1].type->kind == Type::Void) return discard(node[k + 1]);
                values[k] = branch(node[k + 1]);
                if (!scopes_.back().empty() && values[k]) values[k] = saved(values[k]);
            });
        });
    if (!type) {
        emit(b_.choice(condition, std::move(steps[0]), std::move(steps[1])));
        return nullptr;
    }
    const bool is_simple = values[0] && values[1] && steps[0].empty() && steps[1].empty();
    if (is_simple &&
        (type->kind == c::Type::Other || values[0]->kind == Syntax::Text || values[1]->kind == Syntax::Text))
        return b_.text("($0 ? $1 : $2)", {condition, values[0], values[1]}, type);
    if (is_simple || (values[0] && values[1] && type->kind == c::Type::Scalar))
        return b_.make(Syntax::Conditional, type,
                       {condition, b_.after(std::move(steps[0]), b_.cast(values[0], type)),
                        b_.after(std::move(steps[1]), b_.cast(values[1], type))});
    const Code result = temporary("chosen", type);
    for (const std::size_t k : {0U, 1U})
        if (values[k]) steps[k].push_back(collect([&] { store(result, values[k]); }).at(0));
    emit(b_.choice(condition, std::move(steps[0]), std::move(steps[1])));
    return result;
}

Code Expander::logical(const Node& node) {
    const Code left = value(node[0]);
    if (left->kind == Syntax::Integer && (left->integer != 0) == (node.text == "||")) return left;
    return b_.binary(node.text, left, evaluated(node[1]));
}

Code Expander::converted(const Node& node) {
    const c::Type* type = b_.types.of(*node.type);
    if (node[0].type->kind == Type::Array) {
        const Code array = place(node[0]);
        return array->kind == Syntax::Text
                   ? b_.cast(array, type)
                   : b_.make(Syntax::Cast, b_.types.pointer_to(array->type->element), {array});
    }
    if (node.type->kind == Type::Foreign || node[0].type->kind == Type::Foreign) {
        if (node.type->spelling == "long double" || node[0].type->spelling == "long double")
            refuse("'long double' is not supported", "use 'double'");
        return b_.text("((" + node.type->spelling + ")$0)", {value(node[0])}, type);
    }
    const Code given = value(node[0]);
    if (node.kind == Kind::Cast) return b_.cast(given, type);
    if (node.is_place || node.type->element->kind != Type::Record)
        refuse("this 'dynamic_cast' is not supported", "cast a pointer to a class instead");
    const Code pointer = saved(given, "pointer");
    const Code fits =
        b_.binary("&&", b_.cast(pointer, b_.types.scalar(ir::Type::Bool)),
                  is_of_class(b_.pointee(pointer), b_.types.descendants(*node.type->element->record)));
    return b_.make(Syntax::Conditional, type, {fits, b_.cast(pointer, type), b_.zero(type)});
}

Code Expander::place(const Node& node) {
    if (!node.is_place) return materialise(node, scopes_.size() - 1, "");
    if (node.type->kind == Type::Callable) return function_value(node);
    switch (node.kind) {
    case Kind::Variable: return variable(*node.variable);
    case Kind::String: return b_.make(Syntax::String, b_.types.of(*node.type), {}, node.text);
    case Kind::Temporary:
        return materialise(node[0], node.integer != 0 ? frame().block_scope : scopes_.size() - 1, "");
    case Kind::Call: return call(node);
    case Kind::CallThrough: return call_through(node, nullptr, false);
    case Kind::InObject: return place(node[0]);
    case Kind::Subscript: {
        const Code start = value(node[0]);
        return b_.element(start, value(node[1]));
    }
    case Kind::Member: {
        const Code object = place(node[0]);
        if (!node.field) return b_.text("$0." + node.text, {object}, b_.types.of(*node.type));
        const Code held = member(object, node.field);
        return node.field->type->kind == Type::Reference ? b_.pointee(held) : held;
    }
    case Kind::Conditional:
        return b_.pointee(chosen(node, b_.types.pointer_to(b_.types.of(*node.type)),
                                 [&](const Node& branch) { return b_.address(place(branch)); }));
    default: break;
    }
    if (node.kind == Kind::Unary && node.text == "*") return b_.pointee(value(node[0]));
    if (node.kind == Kind::Binary && node.text == ",") {
        discard(node[0]);
        return place(node[1]);
    }
    if (node.kind != Kind::Assign && !is_step(node))
        refuse("this construct (" +
                   (node.kind == Kind::DynamicCast ? "dynamic_cast of a reference" : node.text) +
                   ") is not supported",
               "rewrite it with plain variables, loops and calls");
    const Code target = assignment(node);
    if (has_effects(target))
        refuse("the target of this assignment has side effects, and is used again",
               "split the statement in two");
    return target;
}

/// The number or pointer that it gives, or that is in the place which it names.
Code Expander::read(const Node& node) {
    if (!node.is_place) return value(node);
    if (node.kind == Kind::Temporary) return value(node[0]);
    if (node.kind == Kind::Conditional)
        return chosen(node, b_.types.of(*node.type), [&](const Node& branch) { return read(branch); });
    return node.kind == Kind::Call ? call(node, nullptr, true) : place(node);
}

Code Expander::value(const Node& node) {
    if (node.type->kind == Type::Record)
        refuse("a '" + node.type->spelling + "' is used where a number is expected",
               "name it with a variable first");
    const c::Type* type = b_.types.of(*node.type);
    if (node.is_place) return read(node);
    switch (node.kind) {
    case Kind::Integer:
    case Kind::Real: return translation_.constant(node);
    case Kind::This: return b_.address(frame().self);
    case Kind::Index: return frame().index;
    case Kind::Read: {
        const Code found = read(node[0]);
        if (node.type->kind == Type::Pointer && b_.types.is_numbered(*node.type->element) &&
            is_borrowed(found))
            refuse("this pointer to a function is set outside the head, and may lead to a lambda or to a "
                   "function of objects",
                   "call the function by its name, or choose it inside the head");
        return found;
    }
    case Kind::Cast:
    case Kind::DynamicCast: return converted(node);
    case Kind::Call: return call(node);
    case Kind::CallThrough: return call_through(node, nullptr, false);
    case Kind::New: return new_object(node);
    case Kind::InObject: return value(node[0]);
    case Kind::Conditional: return chosen(node, type, [&](const Node& branch) { return value(branch); });
    case Kind::Construct:
    case Kind::List:
    case Kind::Zero:
        if (node.type->kind == Type::Foreign) return as_text(node);
        return node.children.empty() ? b_.zero(type) : value(node[0]);
    case Kind::Statements: {
        const Arguments items(node[0].children);
        for (const Node* item : items.first(items.size() - 1)) statement(*item);
        return value(*items.back());
    }
    case Kind::Unary: {
        if (node[0].type->kind == Type::Callable) return function_value(node[0]);
        if (node.text == "&") return b_.address(place(node[0]));
        const Code operand = is_step(node) ? place(node[0]) : value(node[0]);
        if (node.text == "__extension__" || (node.text == "+" && type->kind != c::Type::Scalar))
            return operand;
        if (is_step(node) && operand->kind == Syntax::Text)
            return b_.text("($0" + node.text.substr(1) + ")", {operand}, type, ir::Effect::External);
        if (node.text == "!" && operand->kind == Syntax::Integer)
            return b_.integer(operand->integer == 0 ? 1 : 0, ir::Type::Bool);
        return b_.make(Syntax::Unary, type, {operand}, node.text);
    }
    case Kind::Binary: {
        if (node.text == "&&" || node.text == "||") return logical(node);
        if (node.text == ",") {
            discard(node[0]);
            return value(node[1]);
        }
        if (node.text == "<=>" || node[0].type->kind == Type::Foreign) break;
        const Code left = value(node[0]), right = value(node[1]);
        return b_.binary(node.text, left, right,
                         type->kind == c::Type::Pointer && left->type->kind == c::Type::Pointer ? left->type
                                                                                                : type);
    }
    default: break;
    }
    refuse("this construct (" + node.text + ", of the type '" + node.type->spelling + "') is not supported",
           "rewrite it with plain variables, loops and calls");
}

void Expander::discard(const Node& node) {
    if (!node.type)
        refuse("this construct (" + node.text + ") is not supported",
               "rewrite it with plain variables, loops and calls");
    if (node.kind == Kind::Assign || is_step(node)) {
        assignment(node);
    } else if (node.kind == Kind::Binary && node.text == ",") {
        discard(node[0]);
        discard(node[1]);
    } else if (node.kind == Kind::Conditional) {
        chosen(node, nullptr, [&](const Node& branch) {
            discard(branch);
            return Code{};
        });
    } else if (node.kind == Kind::Throw) {
        emit(node.children.empty() || !node.children[0]
                 ? b_.text("throw", {}, b_.types.nothing(), ir::Effect::Output)
                 : b_.text("throw $0", {operand(node[0], nullptr)}, b_.types.nothing(), ir::Effect::Output));
    } else if (node.kind == Kind::Destroy) {
        destroy_any(stable(place(node[0])), *node[0].type);
    } else if (node.kind == Kind::Delete) {
        delete_object(node);
    } else if (node.kind == Kind::Statements) {
        block(node[0]);
    } else if (node.type->kind == Type::Void && node.kind != Kind::Call && node.kind != Kind::CallThrough &&
               node.kind != Kind::Other) {
        for (const Node* child : node.children) discard(*child);
    } else {
        emit(node.is_place || node.type->kind == Type::Record ? place(node) : value(node));
    }
}

} // namespace ebbtide::frontend::cxx
