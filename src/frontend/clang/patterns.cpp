#include "frontend/clang/patterns.h"

#include <algorithm>

namespace ebbtide::frontend::c {

bool any_node(const Node* node, const std::function<bool(const Node&)>& test) {
    if (!node) return false;
    if (test(*node)) return true;
    return std::ranges::any_of(node->children, [&](const Node* child) {
        if (node->kind != Syntax::Declare) return any_node(child, test);
        return child->variable->kind == Declaration::Local && any_node(child->variable->initialiser, test);
    });
}

bool is_increment(const Node& node) {
    return node.kind == Syntax::Unary && (node.text.ends_with("++") || node.text.ends_with("--"));
}

const Node& without_casts(const Node& node) {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the unit owns every node
    return node.kind == Syntax::Cast ? without_casts(node[0]) : node;
}

bool is_null_pointer(const Node& node) {
    const Node& value = without_casts(node);
    return value.kind == Syntax::Integer && value.integer == 0;
}

bool is_unary(const Node& node, const std::string& symbol) {
    return node.kind == Syntax::Unary && node.text == symbol;
}

const Declaration* container_of(const Node& object) {
    if (object.kind == Syntax::Member || is_unary(object, "__real") || is_unary(object, "__imag"))
        return container_of(object[0]);
    const bool is_element = object.kind == Syntax::Subscript || is_unary(object, "*");
    if (is_element && object[0].kind == Syntax::Cast && object[0][0].type->kind == Type::Array)
        return container_of(object[0][0]);
    return object.kind == Syntax::Variable ? object.variable : nullptr;
}

bool ends_in_void(const Type& type) {
    return type.element ? ends_in_void(*type.element) : type.kind == Type::Void;
}

bool is_record(const Type& type) { return type.kind == Type::Struct || type.kind == Type::Complex; }

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the unit owns every type
const Type& leaf_of(const Type& type) { return type.kind == Type::Array ? leaf_of(*type.element) : type; }

std::string callee_name(const Node& node) {
    return node.kind == Syntax::Call && node[0].kind == Syntax::Function ? node[0].function->name : "";
}

} // namespace ebbtide::frontend::c
