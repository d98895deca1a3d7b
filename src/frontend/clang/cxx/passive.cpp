// Code that stays text, because it works on foreign types: streams, strings, clocks, maps.
#include "frontend/clang/cxx/expander.h"

#include <algorithm>

namespace ebbtide::frontend::cxx {
namespace {

/// Whether a number that is put into such an object cannot come back out as a number.
bool is_dead_end(const std::string& spelling) {
    for (const char* start :
         {"std::basic_ostream<", "std::basic_ostringstream<", "std::basic_string<", "std::basic_string_view<",
          "std::chrono::", "std::ios_base", "std::basic_ios<", "std::_Set", "std::_Ios_"})
        if (spelling.starts_with(start)) return true;
    return spelling.ends_with("_error") || spelling.ends_with("exception") ||
           spelling == "std::invalid_argument" || spelling == "std::out_of_range";
}

bool is_shifted_stream(Code text) {
    return text->real != 0 && text->type->spelling.starts_with("std::basic_o");
}

ir::Effect effect_of(const Node& node) {
    if (node.function && node.function->never_returns) return ir::Effect::Output;
    if (node.kind == Kind::Call && !node.function->is_library) return ir::Effect::External;
    const auto may_keep = [](const Node* part) {
        const Type& type = part->type->kind == Type::Pointer ? *part->type->element : *part->type;
        return type.kind == Type::Foreign && !is_dead_end(type.spelling);
    };
    const bool parses = node.function && node.function->name.starts_with("sto");
    return parses || may_keep(&node) || std::ranges::any_of(node.children, may_keep) ? ir::Effect::External
                                                                                     : ir::Effect::Output;
}

} // namespace

/// As a part of a text. `wanted` is the type of the parameter that it is for, if there is one.
Code Expander::operand(const Node& node, const Type* wanted) {
    const Type& type = *node.type;
    const c::Type* own = b_.types.of(type);
    const bool may_change = wanted && wanted->kind == Type::Reference && !wanted->element->is_const;
    if (node.kind == Kind::Temporary) return operand(node[0], nullptr);
    if (node.kind == Kind::Function) return b_.text(node.text, {}, own);
    if (node.kind == Kind::Unary && node[0].kind == Kind::Function) return operand(node[0], nullptr);
    if (node.kind == Kind::Copy) return operand(node[0], nullptr);
    if (type.kind == Type::Record && (node.kind == Kind::Construct || node.kind == Kind::List) &&
        type.record->has_name)
        return as_text(node);
    if (type.kind == Type::Array) {
        const Code array = place(node);
        return array->kind == Syntax::String || array->kind == Syntax::Text
                   ? array
                   : b_.make(Syntax::Cast, b_.types.pointer_to(array->type->element), {array});
    }
    if (type.kind == Type::Record) {
        Code object = place(node);
        if (!is_vector(type) || may_change || is_borrowed(object)) return object;
        object = stable(object);
        const Code elements = member(object, &type.record->fields[0]);
        return b_.text(type.spelling + "($0, $0 + $1)", {elements, member(object, &type.record->fields[1])},
                       own);
    }
    if (type.kind == Type::Foreign) return node.is_place ? place(node) : value(node);
    if (may_change && node.is_place) {
        const Code changed = place(node);
        return changed->kind == Syntax::Text ? changed : b_.text("(*$0)", {b_.address(changed)}, own);
    }
    Code given = read(node);
    // What is expanded further to the right must not change it first.
    if (given->kind != Syntax::Text && type.kind == Type::Scalar) given = saved(given);
    const bool needs_type =
        type.is_enum || (type.kind == Type::Scalar &&
                         (type.bytes < 4 || (given->kind == Syntax::Integer && type.spelling != "int")));
    return needs_type ? b_.text("static_cast<" + type.spelling + ">($0)", {given}, own) : given;
}

/// A call, a construction or a list. `object` is the first operand, if that has been evaluated.
Code Expander::as_text(const Node& node, Code object) {
    const c::Type* type = b_.types.of(*node.type);
    const bool is_braced = node.text == "initializer_list" && node.kind == Kind::List;
    const Node& holder = is_braced ? node[0][0][0] : node;
    const Function* function = node.function;
    const std::size_t first = node.kind == Kind::Call && function->self ? 1 : 0;
    std::string pattern = node.kind == Kind::Call || node.kind == Kind::Construct ? node.text : "";
    if (pattern.empty()) {
        for (std::size_t k = 0; k < holder.children.size(); ++k)
            pattern += (k > 0 ? ", $" : "$") + std::to_string(k);
        pattern = (node.type->kind == Type::Array ? "" : node.type->spelling) + "{" + pattern + "}";
    }
    Codes parts;
    for (std::size_t k = 0;
         k < holder.children.size() && pattern.find("$" + std::to_string(k)) != std::string::npos; ++k) {
        const Node& part = holder[k];
        const Type changing{.kind = Type::Reference, .element = first > 0 ? function->self : nullptr};
        const Type* wanted = k < first ? &changing
                             : function && k - first < function->type->parameters.size()
                                 ? function->type->parameters[k - first]
                                 : nullptr;
        if (k == 0 && object)
            parts.push_back(object);
        else if (part.kind == Kind::List && part.type->kind == Type::Array)
            parts.push_back(as_text(part));
        else
            parts.push_back(operand(part, wanted));
    }
    return b_.text(pattern, parts, type, effect_of(node));
}

/// A place that can be evaluated again and again.
Code Expander::foreign_reference(Code text) {
    if (!has_effects(text)) return text;
    if (is_shifted_stream(text) && text->text.starts_with("(std::c")) {
        emit(text);
        return b_.text(text->text.substr(1, text->text.find(' ') - 1), {}, text->type);
    }
    if (is_shifted_stream(text) && text->text.starts_with("((*$0) <<")) {
        emit(text);
        return b_.pointee(text->children[0]);
    }
    if (text->type->kind != c::Type::Other)
        refuse("a reference into a foreign container is kept",
               "copy the element to a variable, or keep such data in a std::vector");
    return b_.pointee(saved(b_.address(text), "foreign"));
}

void Expander::initialise_foreign(Code target, const Type& type, const Node& value) {
    if (!type.is_assignable)
        refuse("an object of the type '" + type.spelling + "' is not supported here",
               "move its use to a function of its own that carries no derivative");
    const Code given = this->value(value);
    emit(b_.text("$0 = $1", {target, given}, b_.types.nothing(),
                 is_dead_end(type.spelling) ? ir::Effect::Output : ir::Effect::External));
}

} // namespace ebbtide::frontend::cxx
