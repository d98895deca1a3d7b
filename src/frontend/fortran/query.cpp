#include "frontend/fortran/query.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

bool is_call_by_name(const Node& node) { return is(node, "CallStmt") || is(node, "FunctionReference"); }

/// Folding can leave an operand's call in place of the whole, as in `+f(x)`, so `procedure` alone proves
/// nothing. An intrinsic operator is redefined only for operands that it does not take.
bool is_defined_operation(const Node& node) {
    if (!node.procedure || !node.kinds.front().starts_with("Expr::")) return false;
    if (is(node, "Expr::DefinedUnary") || is(node, "Expr::DefinedBinary")) return true;
    if (is(node, "Expr::Parentheses")) return false;
    const Node& left = node.children.front();
    const Node& right = node.children.back();
    if (left.rank != right.rank && left.rank > 0 && right.rank > 0) return true;
    const bool logical = is(node, "Expr::NOT") || is(node, "Expr::AND") || is(node, "Expr::OR") ||
                         is(node, "Expr::EQV") || is(node, "Expr::NEQV");
    return is(node, "Expr::Concat") || std::ranges::any_of(node.children, [&](const Node& operand) {
               const Category category = operand.type.category;
               return logical ? category != Category::Logical
                              : category != Category::Integer && category != Category::Real;
           });
}

} // namespace

bool is(const Node& node, std::string_view kind) {
    return std::find(node.kinds.begin(), node.kinds.end(), kind) != node.kinds.end();
}

const Node* child(const Node& node, std::string_view kind) {
    for (const Node& inner : node.children)
        if (is(inner, kind)) return &inner;
    return nullptr;
}

Nodes children(const Node& node, std::string_view kind) {
    Nodes found;
    for (const Node& inner : node.children)
        if (is(inner, kind)) found.push_back(&inner);
    return found;
}

Nodes outermost(const Node& node, std::string_view kind) {
    Nodes found;
    walk(node, [&](const Node& inner) {
        if (!is(inner, kind)) return true;
        found.push_back(&inner);
        return false;
    });
    return found;
}

void walk(const Node& node, const std::function<bool(const Node&)>& visit) {
    if (!visit(node)) return;
    for (const Node& inner : node.children) walk(inner, visit);
}

const Symbol* base_symbol(const Node& node) {
    if (node.symbol) return is_variable(*node.symbol) ? node.symbol : nullptr;
    const bool part = is(node, "ArrayElement") || is(node, "StructureComponent") || is(node, "Substring");
    return part ? base_symbol(node.children.front()) : nullptr;
}

bool is_variable(const Symbol& symbol) {
    return symbol.has("ObjectEntity") || symbol.has("AssocEntity") || symbol.has("Entity");
}

bool is_handle(const Symbol& symbol) { return symbol.has("ALLOCATABLE") || symbol.has("POINTER"); }

bool is_in_module(const Symbol& symbol) { return symbol.scope->kind == "Module"; }

bool is_inside(const Symbol& symbol, const Symbol& procedure) {
    for (const Scope* scope = symbol.scope; scope; scope = scope->parent)
        if (scope->symbol == &procedure) return true;
    return false;
}

const Symbol* do_index(const Node& node) {
    const Node* control = is(node, "DoConstruct") ? child(node.children.front(), "LoopControl") : nullptr;
    const bool counted = control && control->kinds.front() == "LoopControl";
    return counted ? control->children.front().symbol : nullptr;
}

bool is_call(const Node& node) {
    return is_call_by_name(node) || is_defined_operation(node) ||
           (node.procedure && is(node, "AssignmentStmt"));
}

const Symbol* callee_of(const Node& call) {
    if (!is_call_by_name(call)) return call.procedure;
    const Symbol* named = call.children.front().children.front().symbol;
    const bool resolved =
        named && named->has("Generic") && std::ranges::count(named->members, call.procedure) > 0;
    return resolved ? call.procedure : named;
}

bool is_from_ieee_module(const Symbol& callee) {
    const Symbol* owner = callee.scope ? callee.scope->symbol : nullptr;
    return owner && (owner->name == "ieee_arithmetic" || owner->name.ends_with("ieee_exceptions"));
}

// A generic that resolves to none of its specifics extends an intrinsic.
bool is_intrinsic(const Symbol& callee) { return callee.has("INTRINSIC") || callee.has("Generic"); }

bool has_other_label(const Symbol& procedure) {
    return procedure.has("BIND_C") && procedure.binding != procedure.name && !is_in_module(procedure);
}

bool has_interface(const Symbol& callee) { return callee.has("Subprogram") || !callee.members.empty(); }

Nodes arguments_of(const Node& call, const std::vector<std::string_view>& keywords) {
    Nodes ordered;
    if (!is_call_by_name(call)) {
        for (const Node& operand : call.children)
            if (!is(operand, "DefinedOpName")) ordered.push_back(&operand);
        return ordered;
    }
    ordered.resize(keywords.size());
    std::size_t next = 0;
    for (const Node* actual : children(call.children.front(), "ActualArgSpec")) {
        const Node* keyword = child(*actual, "Keyword");
        const std::size_t place =
            keyword ? std::ranges::find(keywords, keyword->children.front().text) - keywords.begin() : next++;
        if (place < keywords.size())
            ordered[place] = &actual->children.back();
        else
            ordered.push_back(&actual->children.back());
    }
    return ordered;
}

Nodes arguments_of(const Node& call) {
    const Symbol* callee = callee_of(call);
    Nodes positional = arguments_of(call, {});
    if (!callee || is_intrinsic(*callee)) return positional;
    const auto has_keyword = [](const Node& actual) { return child(actual, "Keyword") != nullptr; };
    if (!is_call_by_name(call) || std::ranges::none_of(call.children.front().children, has_keyword))
        return positional;
    std::vector<std::string_view> keywords;
    keywords.reserve(callee->members.size());
    for (const Symbol* dummy : callee->members) keywords.emplace_back(dummy ? dummy->name.c_str() : "*");
    return arguments_of(call, keywords);
}

} // namespace ebbtide::frontend::fortran
