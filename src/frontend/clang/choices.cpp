// A pointer to one of a few known pointers is an integer, and each statement that uses it a chain of
// branches.
#include "frontend/clang/lower.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

/// The variable, if the node is a Tag or an element of a table of them.
const Declaration* tag_variable(Lowering& l, const Node& node) {
    if (!node.type || node.type->kind != Type::Pointer || node.type->element->kind != Type::Pointer)
        return nullptr;
    const Declaration* variable = container_of(node);
    const auto place = l.places.find(variable);
    return place != l.places.end() && place->second.kind == Place::Tag ? variable : nullptr;
}

/// The first that is read, and has no value yet.
const Node* open_tag(Lowering& l, const Node* node) {
    if (!node || node->kind == Syntax::Statements || node->kind == Syntax::Declare) return nullptr;
    if (tag_variable(l, *node)) return l.chosen.contains(node) ? nullptr : node;
    if (node->kind == Syntax::Assign && tag_variable(l, (*node)[0])) return nullptr;
    for (const Node* child : node->children)
        if (const Node* found = open_tag(l, child)) return found;
    return nullptr;
}

} // namespace

bool reads_tag(Lowering& l, const Node& node) { return open_tag(l, &node) != nullptr; }

Expr lower_tag(Lowering& l, const Node& node, Block& out) {
    const Declaration* variable = tag_variable(l, node);
    if (!variable) return nullptr;
    const Var tag = l.places.at(variable).at.var;
    if (node.kind == Syntax::Variable) return ir::load(tag);
    return ir::load(
        tag, {node.kind == Syntax::Subscript ? as_index(lower_value(l, node[1], out)) : ir::integer(0)});
}

void for_each_choice(Lowering& l, const Node& node, const std::function<void(Block&)>& lower, Block& out) {
    const Node* use = open_tag(l, &node);
    if (!use) return lower(out);
    const bool has_effects = any_node(use, [](const Node& part) {
        return part.kind == Syntax::Assign || part.kind == Syntax::Call || is_increment(part);
    });
    const bool is_reassigned = any_node(
        &node, [&](const Node& part) { return part.kind == Syntax::Assign && tag_variable(l, part[0]); });
    if (has_effects || is_reassigned)
        refuse(use->position, "this pointer to a pointer is chosen and used in one statement",
               "split the statement");
    const Expr tag = saved(l, lower_tag(l, *use, out), "choice", out);
    const std::vector<const Node*> targets = l.usage[tag_variable(l, *use)].targets;
    // Null is a case of its own only where it can be told from the others.
    const bool may_be_null = any_node(&node, [&](const Node& part) {
        return (&node == use || std::ranges::count(part.children, use) > 0) && !is_unary(part, "*") &&
               part.kind != Syntax::Subscript;
    });
    Block* rest = &out;
    for (std::size_t k = may_be_null ? 0 : 1; k <= targets.size(); ++k) {
        Block branch;
        l.chosen[use] = k == 0 ? nullptr : targets[k - 1];
        for_each_choice(l, node, lower, branch);
        l.chosen.erase(use);
        if (k == targets.size()) return ir::append(*rest, std::move(branch));
        const Expr matches = ir::apply(Op::Equal, {tag, ir::integer(static_cast<std::int64_t>(k))});
        rest = &rest->emplace_back(ir::if_then(matches, std::move(branch), {}, l.position)).otherwise;
    }
}

void assign_tag(Lowering& l, const Expr& tag, const Declaration& variable, const Node* value, Block& out) {
    if (value && value->kind == Syntax::List) return assign_tag(l, tag, variable, item_of(value, 0), out);
    if (value && value->kind == Syntax::Conditional) {
        ir::Stmt choice = ir::if_then(lower_condition(l, (*value)[0], out), {}, {}, l.position);
        assign_tag(l, tag, variable, &(*value)[1], choice.body);
        assign_tag(l, tag, variable, &(*value)[2], choice.otherwise);
        out.push_back(std::move(choice));
        return;
    }
    const std::vector<const Node*>& targets = l.usage[&variable].targets;
    const auto found = std::ranges::find(targets, value);
    store(l, tag, ir::integer(found == targets.end() ? 0 : found - targets.begin() + 1), out);
}

} // namespace ebbtide::frontend::c
