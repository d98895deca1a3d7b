// Scopes, branches, loops and the jumps out of them.
#include "frontend/clang/lower.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::frontend::c {
namespace {

void free_arrays(const Lowering& l, const std::vector<Var>& arrays, std::size_t kept, Block& out) {
    for (std::size_t k = arrays.size(); k > kept; --k)
        out.push_back({.kind = ir::Kind::Free, .position = l.position, .target = ir::address(arrays[k - 1])});
}

void take(const Lowering& l, const Jump& jump, Block& out) {
    for (std::size_t k = l.scopes.size(); k > jump.scopes; --k) free_arrays(l, l.scopes[k - 1], 0, out);
    if (jump.scopes > 0) free_arrays(l, l.scopes[jump.scopes - 1], jump.arrays_kept, out);
    out.push_back(jump_to(jump.kind, jump.label, l.position));
}

/// It stands for one that was refused, so that what it guards is still looked at.
Expr unknown_condition() { return ir::load(ir::temporary("refused", ir::Type::Bool)); }

void lower_if(Lowering& l, const Node& node, Block& out) {
    Expr condition;
    attempt(l, [&] { condition = lower_condition(l, node[0], out); });
    ir::Stmt choice = ir::if_then(condition ? condition : unknown_condition(), {}, {}, node.position);
    choice.body = lower_block(l, node.children[1]);
    choice.otherwise = lower_block(l, node.children[2]);
    if (const auto known = ir::integer_value(choice.value)) {
        ir::append(out, std::move(*known != 0 ? choice.body : choice.otherwise));
        return;
    }
    if (choice.body.empty()) {
        choice.value = ir::negation(choice.value);
        std::swap(choice.body, choice.otherwise);
    }
    if (!choice.body.empty()) out.push_back(std::move(choice));
}

/// A check on a hot path would keep its loop from being threaded, so there it is left out, as by NDEBUG.
void lower_assertion(Lowering& l, const Node& node, Block& out) {
    const bool has_effects = any_node(&node[0], [](const Node& part) {
        return part.kind == Syntax::Assign || part.kind == Syntax::Call || is_increment(part);
    });
    const bool compares_pointers = any_node(&node[0], [](const Node& part) {
        return part.kind == Syntax::Binary && part[0].type->kind == Type::Pointer &&
               part[1].type->kind == Type::Pointer && !is_null_pointer(part[1]);
    });
    const bool is_hot = !l.continues.empty() || (l.routine.is_private && l.result);
    if (!has_effects && (is_hot || compares_pointers)) return;
    const std::size_t before = out.size();
    const Expr holds = lower_condition(l, node[0], out);
    if (is_hot && out.size() == before) return;
    out.push_back(ir::if_then(ir::negation(holds), lower_block(l, &node[2]), {}, l.position));
}

void leave_unless(Lowering& l, const Expr& condition, int label, Block& out) {
    if (ir::is_constant(condition, 1)) return;
    out.push_back(
        ir::if_then(ir::negation(condition), {jump_to(ir::Kind::Exit, label, l.position)}, {}, l.position));
}

Block lower_loop_body(Lowering& l, const Node& body, int label) {
    l.breaks.push_back({ir::Kind::Exit, label, l.scopes.size()});
    l.continues.push_back({ir::Kind::Cycle, label, l.scopes.size()});
    Block block = lower_block(l, &body);
    l.breaks.pop_back();
    l.continues.pop_back();
    return block;
}

/// The `i--` of a condition `i--`, `i-- != 0` or `i-- > 0`, if `i` is an integer variable.
const Node* countdown_in(const Node& condition) {
    const bool is_test = condition.kind == Syntax::Binary &&
                         (condition.text == ">" || condition.text == "!=") &&
                         condition[1].kind == Syntax::Integer && condition[1].integer == 0;
    const Node& value = is_test ? condition[0] : condition;
    const bool counts_down = value.kind == Syntax::Unary && value.text == "x--" &&
                             value[0].kind == Syntax::Variable && value.type->kind == Type::Scalar &&
                             ir::is_integer(value.type->scalar);
    return counts_down ? &value : nullptr;
}

/// `while (i-- > 0)` is `for (i--; i >= 0; i--)`, in which form it can be counted.
void lower_countdown(Lowering& l, const Node& condition, ir::Stmt& loop, Block& out) {
    const Node& decrement = *countdown_in(condition);
    lower_effects(l, decrement, out);
    lower_effects(l, decrement, loop.otherwise);
    const Expr index = lower_value(l, decrement[0], out);
    const Op op = condition.text == ">" && ir::is_signed(index->type) ? Op::Greater : Op::NotEqual;
    loop.value = ir::apply(op, {index, ir::integer(-1, index->type)});
}

void lower_for(Lowering& l, const Node& node, Block& out) {
    l.scopes.emplace_back();
    if (node.children[0]) lower_statement(l, node[0], out);
    ir::Stmt loop = ir::while_loop(ir::boolean(true), {}, node.position);
    loop.label = l.loop_labels[&node] = ir::new_label();
    // The body goes first, so that its refusals are listed even if the header has one.
    Block body = lower_loop_body(l, node[3], loop.label);
    attempt(l, [&] {
        if (node.children[2]) lower_effects(l, node[2], loop.otherwise);
        if (!node.children[1]) return;
        if (countdown_in(node[1])) return lower_countdown(l, node[1], loop, out);
        const Expr condition = lower_condition(l, node[1], loop.body);
        if (loop.body.empty())
            loop.value = condition;
        else
            leave_unless(l, condition, loop.label, loop.body);
    });
    ir::append(loop.body, std::move(body));
    out.push_back(std::move(loop));
    close_scope(l, out);
}

void lower_do(Lowering& l, const Node& node, Block& out) {
    const int label = ir::new_label();
    if (is_null_pointer(node[1])) {
        // The `do { ... } while (0)` of macros.
        l.breaks.push_back({ir::Kind::Exit, label, l.scopes.size()});
        l.continues.push_back(l.breaks.back());
        append_labelled(out, lower_block(l, &node[0]), label, node.position);
        l.breaks.pop_back();
        l.continues.pop_back();
        return;
    }
    ir::Stmt loop = ir::while_loop(ir::boolean(true), lower_loop_body(l, node[0], label), node.position);
    loop.label = label;
    l.position = node[1].position;
    leave_unless(l, lower_condition(l, node[1], loop.otherwise), label, loop.otherwise);
    out.push_back(std::move(loop));
}

Expr case_test(const Expr& value, const Node& label) {
    const auto compare = [&](Op op, const Node& bound) {
        return ir::apply(op, {value, ir::integer(bound.integer, value->type)});
    };
    if (!label.children[1]) return compare(Op::Equal, label[0]);
    return ir::both(compare(Op::GreaterEqual, label[0]), compare(Op::LessEqual, label[1]));
}

/// Each section runs if one of its labels matches, or if the one before runs and may fall through.
void lower_switch(Lowering& l, const Node& node, Block& out) {
    const Expr value = saved(l, lower_value(l, node[0], out), "selector", out);
    const std::span<const Node* const> items(node[1].children);
    const auto is_case = [](const Node* item) { return item->kind == Syntax::Case; };
    Expr matches_any = ir::boolean(false);
    for (const Node* item : items)
        if (is_case(item) && item->children[0])
            matches_any = ir::apply(Op::Or, {matches_any, case_test(value, *item)});

    const int label = ir::new_label();
    l.breaks.push_back({ir::Kind::Exit, label, l.scopes.size()});
    l.scopes.emplace_back();
    Block sections;
    Block* alternatives = &sections; // Where a section goes that excludes those since the last fall-through.
    Expr runs = ir::boolean(false);
    for (auto next = items.begin(); next != items.end();) {
        if (!ir::is_constant(runs, 0)) alternatives = &sections;
        for (; next != items.end() && is_case(*next); ++next)
            runs = ir::apply(
                Op::Or, {runs, (*next)->children[0] ? case_test(value, **next) : ir::negation(matches_any)});
        const auto end = std::find_if(next, items.end(), is_case);
        ir::Stmt section = ir::if_then(runs, {}, {}, next == end ? node.position : (*next)->position);
        lower_items(l, {next, end}, section.body);
        next = end;
        if (section.body.empty()) continue;
        const ir::Stmt& last = section.body.back();
        if (is_jump(last)) runs = ir::boolean(false);
        if (last.kind == ir::Kind::Exit && last.label == label) section.body.pop_back();
        if (!section.body.empty() && !ir::is_constant(section.value, 0))
            alternatives = &alternatives->emplace_back(std::move(section)).otherwise;
    }
    close_scope(l, sections);
    l.breaks.pop_back();
    append_labelled(out, std::move(sections), label, node.position);
}

void lower_return(Lowering& l, const Node& node, Block& out) {
    if (const Node* value = node.children[0]) {
        const auto give = [&](Block& into) {
            if (l.result)
                initialise(l, *l.result, *l.function.result, value, into);
            else
                lower_effects(l, *value, into);
        };
        for_each_choice(l, *value, give, out);
    }
    take(l, {ir::Kind::Return}, out);
}

void lower_goto(Lowering& l, const Node& node, Block& out) {
    const auto found = l.gotos.find(node.text);
    if (found == l.gotos.end())
        refuse(node.position, "this 'goto' jumps into a block or a loop",
               "jump only to a label in an enclosing block");
    take(l, found->second, out);
}

void dispatch(Lowering& l, const Node& node, Block& out) {
    if (is_assertion(node)) return lower_assertion(l, node, out);
    switch (node.kind) {
    case Syntax::Block: return ir::append(out, lower_block(l, &node));
    case Syntax::If: return lower_if(l, node, out);
    case Syntax::For: return lower_for(l, node, out);
    case Syntax::Do: return lower_do(l, node, out);
    case Syntax::Switch: return lower_switch(l, node, out);
    case Syntax::Break: return take(l, l.breaks.back(), out);
    case Syntax::Continue: return take(l, l.continues.back(), out);
    case Syntax::Return: return lower_return(l, node, out);
    case Syntax::Goto: return lower_goto(l, node, out);
    case Syntax::Directive: return lower_directive(l, node, out);
    case Syntax::Label: return;

    case Syntax::Declare:
        for (const Node* item : node.children) attempt(l, [&] { declare(l, *item->variable, out); });
        return;
    case Syntax::Case:
        refuse(node.position, "this 'case' is inside another statement of its 'switch'",
               "put every 'case' directly in the body of the 'switch'");
    default: return for_each_choice(l, node, [&](Block& into) { lower_effects(l, node, into); }, out);
    }
}

} // namespace

void attempt(Lowering& l, const std::function<void()>& step) {
    const std::size_t scopes = l.scopes.size();
    try {
        step();
    } catch (const ir::Refusal& refusal) {
        l.routine.unsupported.insert(l.routine.unsupported.end(), refusal.errors.begin(),
                                     refusal.errors.end());
        const bool names_statement = std::ranges::any_of(refusal.errors, [&](const ir::Diagnostic& error) {
            return error.position.line == l.position.line;
        });
        if (l.whole.keeps_partial_bodies && !names_statement)
            l.routine.unsupported.push_back(
                {l.position, "this statement depends on what is refused elsewhere",
                 refusal.errors.empty() ? "change the declarations of its variables"
                                        : refusal.errors[0].cause});
        l.scopes.resize(scopes);
    }
}

void lower_statement(Lowering& l, const Node& node, Block& out) {
    const ir::Position outer = std::exchange(l.position, node.position);
    attempt(l, [&] { dispatch(l, node, out); });
    l.position = outer;
}

Block lower_block(Lowering& l, const Node* node) {
    Block block;
    if (!node) return block;
    l.scopes.emplace_back();
    if (node->kind == Syntax::Block)
        lower_items(l, node->children, block);
    else
        lower_statement(l, *node, block);
    close_scope(l, block);
    return block;
}

void close_scope(Lowering& l, Block& out) {
    if (out.empty() || !is_jump(out.back())) free_arrays(l, l.scopes.back(), 0, out);
    l.scopes.pop_back();
}

ir::Stmt jump_to(ir::Kind kind, int label, const ir::Position& position) {
    return {.kind = kind, .position = position, .label = label};
}

void append_labelled(Block& out, Block body, int label, const ir::Position& position) {
    const auto leaves = [&](const ir::Stmt& stmt) {
        return stmt.kind == ir::Kind::Exit && stmt.label == label;
    };
    if (!body.empty() && leaves(body.back())) body.pop_back();
    if (ir::any_stmt(body, leaves))
        out.push_back(
            {.kind = ir::Kind::Labelled, .position = position, .body = std::move(body), .label = label});
    else
        ir::append(out, std::move(body));
}

} // namespace ebbtide::frontend::c
