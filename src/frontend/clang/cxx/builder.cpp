#include "frontend/clang/cxx/builder.h"

#include "frontend/clang/usage.h"
#include "ir/build.h"

#include <algorithm>
#include <span>

namespace ebbtide::frontend::cxx {
namespace {

bool is_integer(const c::Type* type) { return type->kind == c::Type::Scalar && !ir::is_real(type->scalar); }

bool is_struct_pointer(const c::Type* type) {
    return type->kind == c::Type::Pointer && type->element->kind == c::Type::Struct;
}

bool same_type(const c::Type* a, const c::Type* b) {
    if (a->kind != b->kind) return false;
    if (a->kind == c::Type::Scalar) return a->scalar == b->scalar;
    return a->element ? a->count == b->count && same_type(a->element, b->element)
                      : a->spelling == b->spelling;
}

bool same_place(Code a, Code b) {
    return a->kind == b->kind && a->variable == b->variable && a->integer == b->integer &&
           (a->kind != Syntax::Member || same_place(a->children[0], b->children[0]));
}

/// The variable, or field of one, that `pointer` is the address of; or null.
Code known_target(Code pointer) {
    if (pointer->kind == Syntax::Cast && is_struct_pointer(pointer->type))
        return known_target(pointer->children[0]);
    return is_unary(pointer, "&") && is_static_place(pointer->children[0]) ? pointer->children[0] : nullptr;
}

/// Small enough to mean the same in every integer type but `bool`.
bool is_small(Code node) {
    return node->kind == Syntax::Integer && node->integer >= 0 && node->integer <= 1 << 20;
}

std::string string_literal(const std::string& bytes) {
    std::string text = "\"";
    for (const char byte : bytes) {
        const auto code = static_cast<unsigned char>(byte);
        if (byte == '\n')
            text += "\\n";
        else if (byte == '"' || byte == '\\' || byte == '?')
            text += {'\\', byte};
        else if (byte == '$')
            text += "$$";
        else if (code >= ' ' && code <= '~')
            text += byte;
        else
            text += {'\\', static_cast<char>('0' + code / 64), static_cast<char>('0' + code / 8 % 8),
                     static_cast<char>('0' + code % 8)};
    }
    return text + "\"";
}

/// `pattern` with each placeholder replaced by what `part` gives for its number.
std::string filled(const std::string& pattern, const std::function<std::string(std::size_t)>& part) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        if (pattern[at] != '$') {
            text += pattern[at];
        } else if (pattern[at + 1] == '$') {
            text += pattern.substr(at++, 2);
        } else {
            std::size_t digits = 0;
            text += part(std::stoul(pattern.substr(at + 1, 9), &digits));
            at += digits;
        }
    }
    return text;
}

} // namespace

bool is_unary(Code node, const char* op) { return node->kind == Syntax::Unary && node->text == op; }

bool is_decay(Code node) { return node->kind == Syntax::Cast && (*node)[0].type->kind == c::Type::Array; }

bool is_static_place(Code node) {
    return node->kind == Syntax::Variable || node->kind == Syntax::String ||
           (node->kind == Syntax::Member && is_static_place(node->children[0]));
}

bool is_fixed_value(Code node) {
    if (is_unary(node, "&") || is_decay(node)) return is_static_place(node->children[0]);
    if (node->kind == Syntax::Cast) return is_fixed_value(node->children[0]);
    return node->kind == Syntax::Integer || node->kind == Syntax::Real || node->kind == Syntax::Function;
}

bool is_pure_call(const c::Node& node) {
    if (node.kind != Syntax::Call || node[0].kind != Syntax::Function || !node[0].function->is_system)
        return false;
    const auto arguments = std::span(node.children).subspan(1);
    return std::ranges::all_of(arguments, [](Code x) { return x->type->kind == c::Type::Scalar; }) &&
           (node[0].function->name.ends_with("abs") ||
            std::ranges::any_of(arguments, [](Code x) { return ir::is_real(x->type->scalar); }));
}

bool has_effects(Code node) {
    return c::any_node(node, [](const c::Node& part) {
        if (part.kind == Syntax::Call) return !is_pure_call(part);
        if (part.kind == Syntax::Text) return static_cast<ir::Effect>(part.integer) != ir::Effect::None;
        return part.kind == Syntax::Assign || part.kind == Syntax::Statements || part.kind == Syntax::Other ||
               c::is_increment(part);
    });
}

c::Node* Builder::make(Syntax kind, const c::Type* type, Codes children, std::string text) {
    return &owner_.nodes.emplace_back(c::Node{.kind = kind,
                                              .type = type,
                                              .children = std::move(children),
                                              .text = std::move(text),
                                              .position = position});
}

/// Null if there is nothing to fold.
Code Builder::folded(const c::Node& node) {
    if (node.kind == Syntax::Conditional && node[0].kind == Syntax::Integer)
        return node.children[node[0].integer != 0 ? 1 : 2];
    if (is_unary(&node, "!") && node[0].kind == Syntax::Integer)
        return integer(node[0].integer == 0 ? 1 : 0, ir::Type::Bool);
    if (node.kind != Syntax::Binary) return nullptr;
    const std::string& op = node.text;
    if ((op == "&&" || op == "||") && node[0].kind == Syntax::Integer)
        return node.children[(node[0].integer != 0) == (op == "&&") ? 1 : 0];
    // As in `this != &other`.
    if (const Code left = known_target(node.children[0]), right = known_target(node.children[1]);
        left && (op == "==" || op == "!=") &&
        (right ? left->type->spelling == right->type->spelling : c::is_null_pointer(node[1])))
        return integer((right && same_place(left, right)) == (op == "==") ? 1 : 0, ir::Type::Bool);
    const auto is_zero = [](Code x) { return x->kind == Syntax::Integer && x->integer == 0; };
    if ((op == "+" || op == "-") && is_zero(node.children[1])) return node.children[0];
    if (op == "+" && is_zero(node.children[0])) return node.children[1];
    if (!is_small(node.children[0]) || !is_small(node.children[1])) return nullptr;
    const std::int64_t a = node[0].integer, b = node[1].integer;
    if (op == "==" || op == "!=") return integer((a == b) == (op == "==") ? 1 : 0, ir::Type::Bool);
    if (op == "<" || op == ">") return integer((op == "<" ? a < b : a > b) ? 1 : 0, ir::Type::Bool);
    if (op == "+" || (op == "-" && a >= b)) return integer(op == "+" ? a + b : a - b, node.type->scalar);
    return op == "*" && a * b <= 1 << 30 ? integer(a * b, node.type->scalar) : nullptr;
}

Code Builder::rebuild(const c::Node& node, Codes children) {
    if (children == node.children) return &node;
    if (node.position.file) position = node.position;
    if (is_unary(&node, "*")) return pointee(children[0]);
    if (is_unary(&node, "&")) return address(children[0]);
    if (node.kind == Syntax::Subscript) return element(children[0], children[1]);
    if (node.kind == Syntax::Cast && !is_decay(&node)) return cast(children[0], node.type);
    if (node.kind == Syntax::Assign && node.text.empty()) return assign(children[0], children[1]);
    if (node.kind == Syntax::Member) {
        const Code found = member(children[0], types.field_at(*node[0].type, node.integer));
        // The object is of another class, so this code does not run.
        return found ? found : pointee(zero(types.pointer_to(node.type)));
    }
    if (node.kind == Syntax::Statements && node.type->kind != c::Type::Void &&
        children[0]->children.size() == 1)
        return children[0]->children[0];
    c::Node& copy = owner_.nodes.emplace_back(node);
    copy.children = std::move(children);
    const Code simpler = folded(copy);
    return simpler ? simpler : &copy;
}

Code Builder::integer(std::int64_t value, ir::Type type) {
    c::Node* node = make(Syntax::Integer, types.scalar(type));
    node->integer = value;
    return node;
}

Code Builder::zero(const c::Type* type) {
    if (type->kind == c::Type::Scalar)
        return make(ir::is_real(type->scalar) ? Syntax::Real : Syntax::Integer, type);
    return make(Syntax::Cast, type, {integer(0, ir::Type::I32)});
}

Code Builder::name(const c::Declaration* variable) {
    c::Node* node = make(Syntax::Variable, variable->type);
    node->variable = variable;
    return node;
}

Code Builder::cast(Code value, const c::Type* type) {
    if (same_type(value->type, type) || value->kind == Syntax::Function) return value;
    if (type->kind == c::Type::Pointer && c::is_null_pointer(*value)) return zero(type);
    if (value->kind == Syntax::Text && type->kind != c::Type::Scalar) return text("$0", {value}, type);
    if (is_integer(type) && type->scalar == ir::Type::Bool &&
        (value->kind == Syntax::Integer || c::is_null_pointer(*value)))
        return integer(c::is_null_pointer(*value) ? 0 : 1, ir::Type::Bool);
    if (is_integer(type) && type->scalar == ir::Type::Bool && known_target(value))
        return integer(1, ir::Type::Bool);
    if (is_integer(type) && type->bytes >= 4 && is_small(value)) return integer(value->integer, type->scalar);
    // To a type that is at least as wide, and back again.
    if (value->kind == Syntax::Cast && is_integer(type) && is_integer(value->type) &&
        same_type((*value)[0].type, type) && value->type->bytes >= type->bytes &&
        value->type->scalar != ir::Type::Bool)
        return value->children[0];
    return make(Syntax::Cast, type, {value});
}

Code Builder::binary(const std::string& op, Code left, Code right, const c::Type* type) {
    const Code node = make(Syntax::Binary, type ? type : types.scalar(ir::Type::Bool), {left, right}, op);
    const Code simpler = folded(*node);
    return simpler ? simpler : node;
}

Code Builder::address(Code place) {
    if (is_unary(place, "*")) return place->children[0];
    if (place->kind == Syntax::Text) return text("(&$0)", {place}, types.pointer_to(place->type));
    return make(Syntax::Unary, types.pointer_to(place->type), {place}, "&");
}

Code Builder::pointee(Code pointer) {
    if (is_unary(pointer, "&")) return pointer->children[0];
    if (pointer->kind == Syntax::Function) return pointer;
    if (pointer->kind == Syntax::Text) return text("(*$0)", {pointer}, pointer->type->element);
    // Between a class and its base.
    if (pointer->kind == Syntax::Cast && is_struct_pointer(pointer->type) &&
        is_struct_pointer((*pointer)[0].type))
        return pointee(pointer->children[0]);
    return make(Syntax::Unary, pointer->type->element, {pointer}, "*");
}

Code Builder::element(Code elements, Code index) {
    if (elements->kind == Syntax::Text) return text("$0[$1]", {elements, index}, elements->type->element);
    if (elements->type->kind == c::Type::Array)
        elements = make(Syntax::Cast, types.pointer_to(elements->type->element), {elements});
    return make(Syntax::Subscript, elements->type->element, {elements, index});
}

c::Declaration* Builder::part_of(const c::Declaration& whole, std::int64_t index) {
    c::Declaration*& part = parts_[{&whole, index}];
    if (part) return part;
    const c::Field& field = whole.type->fields.at(index);
    part = declaration(whole);
    if (field.name != "data")
        part->name +=
            (whole.name.ends_with('_') ? "" : "_") + field.name.substr(field.name.find_first_not_of('_'));
    while (part->name.ends_with('_')) part->name.pop_back();
    part->type = whole.initialiser ? types.constant(field.type) : field.type;
    part->initialiser = whole.initialiser ? whole.initialiser->children.at(index) : nullptr;
    part->is_generated = true;
    return part;
}

Code Builder::member(Code object, const Field* field) {
    if (field && is_empty(*field->type)) return pointee(zero(types.pointer_to(types.of(*field->type))));
    const std::int64_t index = types.index_of(*object->type, field);
    if (index < 0) return nullptr;
    const c::Field& held = object->type->fields[index];
    if (object->kind == Syntax::Text)
        return text(held.access.empty() ? "$0." + held.name : held.access, {object}, held.type);
    if (object->kind == Syntax::Variable && object->variable->initialiser && object->type->is_const)
        return name(part_of(*object->variable, index));
    c::Node* node = make(Syntax::Member, held.type, {object});
    node->integer = index;
    return node;
}

Code Builder::text(const std::string& pattern, const Codes& parts, const c::Type* type, ir::Effect effect) {
    c::Node* node = make(Syntax::Text, type);
    const auto operand = [&](Code value) {
        node->children.push_back(value);
        return "$" + std::to_string(node->children.size() - 1);
    };
    node->text = filled(pattern, [&](std::size_t k) {
        const Code part =
            is_decay(parts.at(k)) && (*parts[k])[0].kind == Syntax::String ? parts[k]->children[0] : parts[k];
        if (part->kind == Syntax::String) return string_literal(part->text);
        if (part->kind != Syntax::Text)
            return part->type->kind == c::Type::Other || part->type->kind == c::Type::Struct
                       ? "(*" + operand(address(part)) + ")"
                       : operand(part);
        effect = std::max(effect, static_cast<ir::Effect>(part->integer));
        const std::string inner =
            filled(part->text, [&](std::size_t j) { return operand(part->children[j]); });
        const bool continues = k == 0 && pattern == "($0 << $1)" && part->real != 0;
        return continues ? inner.substr(1, inner.size() - 2) : inner;
    });
    // A real that comes out of a foreign object may have gone in with a derivative.
    if (effect == ir::Effect::None && type->kind == c::Type::Scalar && ir::is_real(type->scalar))
        effect = ir::Effect::External;
    // Marks a chain of `<<`, which needs no brackets on the left of another.
    node->real = pattern == "($0 << $1)" ? 1 : 0;
    node->integer = static_cast<std::int64_t>(effect);
    return node;
}

Code Builder::assign(Code target, Code value) {
    if (target->kind == Syntax::Text || target->type->kind == c::Type::Other)
        return text("$0 = $1", {target, value}, types.nothing(), ir::Effect::External);
    return make(Syntax::Assign, target->type, {target, cast(value, target->type)});
}

Code Builder::choice(Code condition, Codes then, Codes otherwise) {
    return make(
        Syntax::If, nullptr,
        {condition, block(std::move(then)), otherwise.empty() ? nullptr : block(std::move(otherwise))});
}

Code Builder::after(Codes statements, Code value) {
    if (statements.empty()) return value;
    if (value) statements.push_back(value);
    return make(Syntax::Statements, value ? value->type : types.nothing(), {block(std::move(statements))});
}

Code Builder::call(const std::string& name, const c::Type* result, Codes arguments) {
    const c::Function*& callee = library_[name];
    if (!callee) {
        c::Function& made =
            owner_.functions.emplace_back(c::Function{.name = name, .result = result, .is_system = true});
        made.type = &owner_.types.emplace_back(c::Type{.kind = c::Type::Function, .spelling = name});
        for (const Code argument : arguments)
            made.parameters.push_back(declaration(
                {.kind = c::Declaration::Parameter, .type = argument->type, .written_type = argument->type}));
        callee = &made;
    }
    c::Node* named = make(Syntax::Function, callee->type);
    named->function = callee;
    arguments.insert(arguments.begin(), named);
    return make(Syntax::Call, result, std::move(arguments));
}

} // namespace ebbtide::frontend::cxx
