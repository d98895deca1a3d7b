// Numbers and conditions. Side effects become statements ahead of the expression that holds them.
#include "frontend/clang/lower.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

ir::Type scalar_type(const Node& node, const Type& type) {
    if (type.kind != Type::Scalar) refuse_type(node.position, type, "this");
    return type.scalar;
}

bool reads(const Expr& expr, const Var& var) {
    return ir::any_node(expr, [&](const Expr& node) { return node->var == var; });
}

/// Whether only an assignment in the routine's own text can change it.
bool is_own_scalar(const Expr& target) {
    const Var& var = target->var;
    return target->operands.empty() && var->scope != ir::Scope::Global && !var->owner &&
           var->storage == ir::Storage::Value;
}

/// Writes `value` as `target` plus terms that do not read it, in the order in which C adds them.
bool split_sum(const Expr& target, const Expr& value, std::vector<Expr>& terms) {
    if (ir::same(target, value)) return true;
    if (value->op != Op::Add && value->op != Op::Sub) return false;
    const bool is_swapped = value->op == Op::Add && ir::same(value->operands[1], target);
    const Expr& term = value->operands[is_swapped ? 0 : 1];
    if (reads(term, target->var) || !split_sum(target, value->operands[is_swapped ? 1 : 0], terms))
        return false;
    terms.push_back(value->op == Op::Sub ? ir::neg(term) : term);
    return true;
}

/// A later term would see an earlier one's store, if it reads another name for the target.
bool can_store_in_steps(const Expr& target, const std::vector<Expr>& terms) {
    return terms.size() == 1 || (!terms.empty() && is_own_scalar(target));
}

Expr lower_target(Lowering& l, const Node& node, Block& out) {
    const Place place = lower_place(l, node, out);
    if (place.kind != Place::Number) refuse_construct(node);
    return value_in(place);
}

Expr updated_value(Lowering& l, const Node& node, const Expr& target, Block& out) {
    if (node.kind == Syntax::Unary) {
        const ir::Type promoted = ir::bytes_of(target->type) < 4 ? ir::Type::I32 : target->type;
        return ir::apply(node.text.ends_with('+') ? Op::Add : Op::Sub,
                         {ir::convert(target, promoted), ir::number(1, promoted)});
    }
    Expr operand = lower_value(l, node[1], out);
    if (node.text.empty()) return operand;
    return ir::apply(*binary_operator(node.text),
                     {ir::convert(target, scalar_type(node, *node.operand_type)), operand});
}

/// The same as the target holds it.
Expr stored_value(Lowering& l, const Node& node, const Expr& target, Block& out) {
    return fitted(l, node[0], ir::convert(updated_value(l, node, target, out), target->type));
}

Expr update_union(Lowering& l, const Node& node, Block& out) {
    Expr result;
    const auto change = [&](const Expr& before) {
        Expr after = saved(l, stored_value(l, node, before, out), "value", out);
        result = node.text.starts_with('x') ? before : after;
        return after;
    };
    access_union(l, node[0], change, out);
    return result;
}

/// An assignment or increment whose value is wanted.
Expr lower_update(Lowering& l, const Node& node, Block& out) {
    if (is_in_union(node[0])) return update_union(l, node, out);
    Expr target = lower_target(l, node[0], out);
    const Expr value = stored_value(l, node, target, out);
    const bool is_postfix = node.text.starts_with('x');
    const bool is_exact = target->type == ir::Type::I32 || target->type == ir::Type::I64;
    if (is_own_scalar(target) && (!is_postfix || (is_exact && node[0].kind != Syntax::Member))) {
        store(l, target, value, out);
        return is_postfix ? ir::add(target, node.text == "x++" ? -1 : 1) : target;
    }
    Expr result = saved(l, is_postfix ? target : value, "value", out);
    store(l, target, is_postfix ? value : result, out);
    return result;
}

Expr make_result(Lowering& l, ir::Type type, const std::string& name) {
    return ir::load(make_local(l, {.name = name, .type = type, .generated = true}));
}

Expr lower_choice(Lowering& l, const Node& node, Block& out) {
    ir::Stmt choice = ir::if_then(lower_condition(l, node[0], out), {}, {}, l.position);
    const Expr then = lower_value(l, node[1], choice.body);
    const Expr otherwise = lower_value(l, node[2], choice.otherwise);
    if (choice.body.empty() && choice.otherwise.empty()) return ir::select(choice.value, then, otherwise);
    Expr result = make_result(l, then->type, "chosen");
    store(l, result, then, choice.body);
    store(l, result, otherwise, choice.otherwise);
    out.push_back(std::move(choice));
    return result;
}

Expr lower_logical(Lowering& l, const Node& node, Block& out) {
    const Expr left = lower_condition(l, node[0], out);
    Block effects;
    const Expr right = lower_condition(l, node[1], effects);
    if (effects.empty()) return ir::apply(node.text == "&&" ? Op::And : Op::Or, {left, right});
    Expr result = make_result(l, ir::Type::Bool, "holds");
    store(l, result, left, out);
    store(l, result, right, effects);
    out.push_back(
        ir::if_then(node.text == "&&" ? result : ir::negation(result), std::move(effects), {}, l.position));
    return result;
}

Expr lower_binary(Lowering& l, const Node& node, Block& out) {
    if (node.text == "&&" || node.text == "||") return lower_logical(l, node, out);
    if (node.text == ",") {
        lower_effects(l, node[0], out);
        return lower_value(l, node[1], out);
    }
    if (node[0].type->kind == Type::Pointer || node[0].type->kind == Type::Function)
        return relate_pointers(l, node, out);
    const Expr left = lower_value(l, node[0], out);
    return ir::apply(*binary_operator(node.text), {left, lower_value(l, node[1], out)});
}

Expr lower_unary(Lowering& l, const Node& node, Block& out) {
    if (is_increment(node)) return lower_update(l, node, out);
    if (node.text == "*") return value_in(lower_place(l, node, out));
    if (node.text == "!") return ir::negation(lower_condition(l, node[0], out));
    Expr operand = lower_value(l, node[0], out);
    if (node.text == "+") return operand;
    if (node.text != "-" && node.text != "~") refuse_construct(node);
    return ir::apply(node.text == "-" ? Op::Neg : Op::BitNot, {operand});
}

Expr lower_cast(Lowering& l, const Node& node, Block& out) {
    if (node.type->scalar == ir::Type::Bool) return lower_condition(l, node[0], out);
    if (node[0].type->kind != Type::Pointer) return lower_value(l, node[0], out);
    // Like a clock, an address need not be the same when code is run again.
    Expr address = make_result(l, node.type->scalar, "address");
    lower_text(l, node, "(" + node.type->spelling + ")$0", ir::Effect::Output, address, out);
    return address;
}

/// The value is that of the last statement, and must outlive the block's arrays.
Expr lower_statement_value(Lowering& l, const Node& block, Block& out) {
    const std::span<const Node* const> items(block.children);
    if (items.empty() || !items.back()->type) refuse_construct(block);
    l.scopes.emplace_back();
    lower_items(l, items.first(items.size() - 1), out);
    Expr value = saved(l, lower_value(l, *items.back(), out), "value", out);
    close_scope(l, out);
    return value;
}

Expr lower_call_value(Lowering& l, const Node& node, Block& out) {
    if (Expr value = lower_maths(l, node, out)) return value;
    if (lower_memory_call(l, node, out)) return ir::integer(0);
    Expr result = make_result(l, node.type->scalar, callee_name(node) + "_result");
    lower_call(l, node, {result}, out);
    return result;
}

Expr lower_text_value(Lowering& l, const Node& node, Block& out) {
    Expr result = make_result(l, node.type->scalar, "value");
    lower_text(l, node, node.text, static_cast<ir::Effect>(node.integer), result, out);
    return result;
}

/// Of any type that converts exactly to the node's.
Expr lower_number(Lowering& l, const Node& node, Block& out) {
    if (is_in_union(node)) return access_union(l, node, nullptr, out);
    if (Expr value = lower_from_complex(l, node, out)) return value;
    switch (node.kind) {
    case Syntax::Text: return lower_text_value(l, node, out);
    case Syntax::Literal: return lower_value(l, node[0], out);
    case Syntax::Integer: return ir::integer(node.integer, node.type->scalar);
    case Syntax::Real: return ir::real(node.real, node.type->scalar);
    case Syntax::Variable:
    case Syntax::Subscript:
    case Syntax::Member: return value_in(lower_place(l, node, out));
    case Syntax::Unary: return lower_unary(l, node, out);
    case Syntax::Binary: return lower_binary(l, node, out);
    case Syntax::Assign: return lower_update(l, node, out);
    case Syntax::Conditional: return lower_choice(l, node, out);
    case Syntax::Cast: return lower_cast(l, node, out);
    case Syntax::Call: return lower_call_value(l, node, out);
    case Syntax::Statements: return lower_statement_value(l, node[0], out);
    case Syntax::List: return node.children.empty() ? ir::integer(0) : lower_value(l, node[0], out);
    case Syntax::SizeOf:
        if (const std::int64_t bytes = leaf_of(*node.operand_type).bytes)
            return ir::mul(element_count(l, *node.operand_type, out), ir::integer(bytes, ir::Type::I64));
        refuse_type(node.position, *node.operand_type, "this");
    default: refuse_construct(node);
    }
}

Place lower_element(Lowering& l, const Node& node, Block& out) {
    if (node[0].type->kind != Type::Pointer) refuse_type(node.position, *node[0].type, "this");
    Pointer pointer = lower_pointer(l, node[0], out);
    if (node.kind == Syntax::Subscript)
        pointer = advance(l, pointer, as_index(lower_value(l, node[1], out)), *node.type, out);
    return dereference(pointer, *node.type);
}

void lower_assignment(Lowering& l, const Node& node, Block& out) {
    if (node.type->kind == Type::Complex) {
        lower_parts(l, node, out);
    } else if (is_in_union(node[0])) {
        update_union(l, node, out);
    } else if (const Expr tag = lower_tag(l, node[0], out)) {
        assign_tag(l, tag, *container_of(node[0]), &node[1], out);
    } else if (node.type->kind != Type::Scalar && node.text.empty()) {
        const Place target = lower_place(l, node[0], out);
        if (is_record(*node.type))
            copy_object(l, target, lower_record(l, node[1], out), *node.type, out);
        else if (target.kind == Place::Number)
            assign_value(l, value_in(target), node[1], out);
        else
            assign_pointer(l, target, pointee_of(l, node[0]), node[1], out);
    } else if (node.type->kind == Type::Pointer) {
        lower_pointer(l, node, out);
    } else if (const Expr target = lower_target(l, node[0], out);
               node.text.empty() && fitted(l, node[0], target) == target) {
        assign_value(l, target, node[1], out);
    } else {
        store(l, target, stored_value(l, node, target, out), out);
    }
}

void lower_unused_call(Lowering& l, const Node& node, Block& out) {
    if (!lower_maths(l, node, out) && !lower_memory_call(l, node, out) && !expand_accessor(l, node, out))
        lower_call(l, node, {}, out);
}

void lower_unused_choice(Lowering& l, const Node& condition, const Node* then, const Node* otherwise,
                         Block& out) {
    ir::Stmt choice = ir::if_then(lower_condition(l, condition, out), {}, {}, l.position);
    if (then) lower_effects(l, *then, choice.body);
    if (otherwise) lower_effects(l, *otherwise, choice.otherwise);
    if (!choice.body.empty() || !choice.otherwise.empty()) out.push_back(std::move(choice));
}

} // namespace

void refuse_construct(const Node& node) {
    if (node.type && node.type->kind != Type::Scalar && node.type->kind != Type::Void &&
        node.kind != Syntax::Other)
        refuse_type(node.position, *node.type, "this");
    refuse(node.position, "this construct (" + node.text + ") is not supported",
           "rewrite it with plain variables, loops and calls");
}

Expr value_in(const Place& place) {
    return place.kind == Place::Known ? place.value : ir::load(place.at.var, place.at.subscripts);
}

Place lower_place(Lowering& l, const Node& node, Block& out) {
    if (node.kind == Syntax::Variable) return place_of(l, *node.variable, node.position);
    if (node.kind == Syntax::Subscript || (node.kind == Syntax::Unary && node.text == "*"))
        return lower_element(l, node, out);
    if (node.kind == Syntax::Member)
        return field_place(l, lower_record(l, node[0], out), *node[0].type, node.integer);
    if ((is_unary(node, "__real") || is_unary(node, "__imag")) && node[0].type->kind == Type::Complex)
        return field_place(l, lower_record(l, node[0], out), *node[0].type, node.text == "__real" ? 0 : 1);
    if (node.kind != Syntax::Literal) refuse_construct(node);
    Place place = make_temporary(l, *node.type, "literal", Holding::Parts, out);
    initialise(l, place, *node.type, node.children[0], out);
    return place;
}

Expr lower_value(Lowering& l, const Node& node, Block& out) {
    const ir::Type type = scalar_type(node, *node.type);
    return ir::convert(lower_number(l, node, out), type);
}

Expr lower_condition(Lowering& l, const Node& node, Block& out) {
    const bool is_logical = node.text == "&&" || node.text == "||" || node.text == "!";
    if (!is_logical && reads_tag(l, node)) {
        Expr holds = make_result(l, ir::Type::Bool, "holds");
        for_each_choice(
            l, node, [&](Block& into) { store(l, holds, lower_condition(l, node, into), into); }, out);
        return holds;
    }
    if (node.type->kind == Type::Pointer || node.type->kind == Type::Function)
        return is_not_null(l, node, out);
    if (node.type->kind == Type::Complex) {
        const Parts parts = lower_parts(l, node, out);
        const Expr is_set = ir::convert(parts.re, ir::Type::Bool);
        return parts.im ? ir::apply(Op::Or, {is_set, ir::convert(parts.im, ir::Type::Bool)}) : is_set;
    }
    Expr value = lower_value(l, node, out);
    while (value->op == Op::Convert && value->operands[0]->type == ir::Type::Bool) value = value->operands[0];
    return ir::convert(value, ir::Type::Bool);
}

void lower_effects(Lowering& l, const Node& node, Block& out) {
    if (node.kind == Syntax::Assign || is_increment(node)) {
        lower_assignment(l, node, out);
    } else if (node.kind == Syntax::Call) {
        lower_unused_call(l, node, out);
    } else if (node.kind == Syntax::Text) {
        lower_text(l, node, node.text, static_cast<ir::Effect>(node.integer), nullptr, out);
    } else if (node.kind == Syntax::Statements) {
        lower_statement(l, node[0], out);
    } else if (node.kind == Syntax::Conditional) {
        lower_unused_choice(l, node[0], &node[1], &node[2], out);
    } else if (node.kind == Syntax::Binary && (node.text == "&&" || node.text == "||")) {
        lower_unused_choice(l, node[0], node.text == "&&" ? &node[1] : nullptr,
                            node.text == "||" ? &node[1] : nullptr, out);
    } else if (node.kind == Syntax::Other) {
        refuse_construct(node);
    } else {
        for (const Node* operand : node.children)
            if (operand) lower_effects(l, *operand, out);
    }
}

void store(Lowering& l, const Expr& target, const Expr& value, Block& out) {
    if (target->var->intent == ir::Intent::In || target->var->scope == ir::Scope::Constant)
        refuse(l.position, "'" + target->var->name + "' is const, but is assigned through a cast",
               "remove 'const' from its declaration");
    std::vector<Expr> terms;
    if (target->type == ir::Type::Object || !split_sum(target, value, terms) ||
        !can_store_in_steps(target, terms)) {
        out.push_back(ir::assign(target, value, l.position));
        return;
    }
    for (const Expr& term : terms) out.push_back(ir::accumulate(target, term, l.position));
}

void assign_value(Lowering& l, const Expr& target, const Node& value, Block& out) {
    const Expr result =
        target->type == ir::Type::Object ? lower_object(l, value, out) : lower_value(l, value, out);
    // `x = f(y)` needs no variable of its own.
    const bool is_call_result =
        !out.empty() && out.back().kind == ir::Kind::Call && out.back().target == result;
    if (is_call_result && is_own_scalar(target) && target->type == result->type &&
        target->var->object == result->var->object &&
        std::ranges::none_of(out.back().arguments,
                             [&](const Expr& argument) { return reads(argument, target->var); }))
        out.back().target = target;
    else
        store(l, target, result, out);
}

} // namespace ebbtide::frontend::c
