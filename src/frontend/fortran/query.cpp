#include "frontend/fortran/query.h"

#include "frontend/fortran/types.h"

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

std::size_t depth_of(const Symbol& symbol) {
    std::size_t depth = 0;
    for (const Scope* scope = symbol.scope; scope; scope = scope->parent) ++depth;
    return depth;
}

/// Flang gives the procedure in place of the binding where the type is known.
const Symbol* specific_binding(const Node& call, const Node& designator) {
    const Symbol* named = designator.children.back().symbol;
    if (!named || !named->has("Generic")) return named;
    if (!call.procedure || call.procedure->has("ProcBinding")) return call.procedure;
    const Symbol* object = last_symbol(designator.children.front());
    for (const Symbol* type = object ? object->type.derived : nullptr; type; type = parent_type(*type))
        for (const Symbol* binding : type->bindings)
            if (binding->target == call.procedure) return binding;
    return nullptr;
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
    if (node.symbol)
        return is_variable(*node.symbol) || is_procedure_variable(*node.symbol) ? node.symbol : nullptr;
    const bool part = is(node, "ArrayElement") || is(node, "StructureComponent") || is(node, "Substring");
    return part ? base_symbol(node.children.front()) : nullptr;
}

std::vector<const Symbol*> path_of(const Node& designator) {
    if (!base_symbol(designator)) return {};
    if (designator.symbol) return {designator.symbol};
    std::vector<const Symbol*> path = path_of(designator.children.front());
    const Symbol* part = is(designator, "StructureComponent") ? designator.children.back().symbol : nullptr;
    if (part && is_component(*part)) path.push_back(part);
    return path;
}

const Symbol* last_symbol(const Node& node) {
    const std::vector<const Symbol*> path = path_of(node);
    return path.empty() ? nullptr : path.back();
}

bool is_variable(const Symbol& symbol) {
    return symbol.has("ObjectEntity") || symbol.has("AssocEntity") || symbol.has("Entity");
}

bool is_procedure(const Symbol& symbol) {
    return symbol.has("Subprogram") || symbol.has("ProcEntity") || symbol.has("SubprogramName");
}

bool is_procedure_variable(const Symbol& symbol) {
    return is_procedure(symbol) && (symbol.has("Dummy") || symbol.has("POINTER"));
}

bool is_component(const Symbol& symbol) { return symbol.scope && symbol.scope->kind == "DerivedType"; }

bool is_growing_string(const Symbol& symbol) {
    return symbol.has("DeferredLength") && symbol.has("ALLOCATABLE") && symbol.bounds.empty() &&
           !is_component(symbol);
}

bool is_handle(const Symbol& symbol) {
    return (symbol.has("ALLOCATABLE") || symbol.has("POINTER")) && !is_procedure(symbol) &&
           !is_growing_string(symbol);
}

const Symbol* module_of(const Symbol& symbol) {
    for (const Scope* scope = symbol.scope; scope; scope = scope->parent)
        if (scope->kind == "Module" && !scope->symbol->has("Submodule")) return scope->symbol;
    return nullptr;
}

bool is_public(const Symbol& symbol) {
    if (symbol.has("MODULE") && symbol.interface) return is_public(*symbol.interface);
    return is_in_module(symbol) && !symbol.scope->symbol->has("Submodule") && !symbol.has("PRIVATE");
}

bool is_in_module(const Symbol& symbol) { return symbol.scope->kind == "Module"; }

bool is_inside(const Symbol& symbol, const Symbol& procedure) {
    for (const Scope* scope = symbol.scope; scope; scope = scope->parent)
        if (scope->symbol == &procedure || scope == procedure.inner) return true;
    return false;
}

const Symbol* do_index(const Node& node) {
    const Node* control = is(node, "DoConstruct") ? child(node.children.front(), "LoopControl") : nullptr;
    const bool counted = control && control->kinds.front() == "LoopControl";
    return counted ? control->children.front().symbol : nullptr;
}

const Symbol* guarded_symbol(const Node& construct, const Node& arm) {
    const Node& heading = construct.children.front();
    const bool renames = heading.text.find("=>") != std::string_view::npos;
    const std::string_view name = heading.children[heading.children.size() - (renames ? 2 : 1)].text;
    const Symbol* outermost = nullptr;
    walk(arm.children.back(), [&](const Node& node) {
        const Symbol* symbol = node.symbol;
        if (symbol && symbol->has("AssocEntity") && symbol->name == name &&
            (!outermost || depth_of(*symbol) < depth_of(*outermost)))
            outermost = symbol;
        return true;
    });
    return outermost;
}

bool is_call(const Node& node) {
    return is_call_by_name(node) || is_defined_operation(node) ||
           (node.procedure && is(node, "AssignmentStmt"));
}

const Symbol* callee_of(const Node& call) {
    if (!is_call_by_name(call)) return call.procedure;
    if (const Node* designator = bound_designator(call)) return specific_binding(call, *designator);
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

const Node* bound_designator(const Node& call) {
    if (!is_call_by_name(call)) return nullptr;
    const Node& designator = call.children.front().children.front();
    return is(designator, "ProcComponentRef") ? &designator.children.front() : nullptr;
}

std::optional<std::size_t> passed_index(const Symbol& callee) {
    if (!is_component(callee) || callee.has("NOPASS")) return std::nullopt;
    for (std::size_t k = 0; k < callee.members.size(); ++k)
        if (callee.members[k] && (callee.passed.empty() || callee.members[k]->name == callee.passed))
            return k;
    return std::nullopt;
}

bool has_interface(const Symbol& callee) {
    return callee.has("Subprogram") || callee.has("ProcBinding") || !callee.members.empty() || callee.result;
}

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
    if (!callee || is_intrinsic(*callee) || !is_call_by_name(call) || callee->members.empty())
        return arguments_of(call, {});
    const Node* designator = bound_designator(call);
    const std::size_t none = callee->members.size();
    const std::size_t passed = designator ? passed_index(*callee).value_or(none) : none;
    std::vector<std::string_view> keywords;
    for (std::size_t k = 0; k < callee->members.size(); ++k)
        if (k != passed) keywords.emplace_back(callee->members[k] ? callee->members[k]->name.c_str() : "*");
    Nodes ordered = arguments_of(call, keywords);
    if (passed != none)
        ordered.insert(ordered.begin() + static_cast<std::ptrdiff_t>(passed), &designator->children.front());
    return ordered;
}

} // namespace ebbtide::frontend::fortran
