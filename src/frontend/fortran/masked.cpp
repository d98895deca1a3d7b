// WHERE and FORALL.
#include "frontend/fortran/passive.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

/// One WHERE or ELSEWHERE with its statements.
struct Branch {
    const Node* mask; ///< Null for the plain ELSEWHERE.
    Nodes statements;
};

std::vector<Branch> branches_of(const Node& where) {
    if (is(where, "WhereStmt")) return {{&where.children[0], {&where.children[1]}}};
    std::vector<Branch> branches = {
        {child(where.children[0], "Expr"), children(where, "WhereBodyConstruct")}};
    for (const Node& part : where.children)
        if (part.kinds.front().starts_with("WhereConstruct::"))
            branches.push_back({child(part.children[0], "Expr"), children(part, "WhereBodyConstruct")});
    return branches;
}

std::pair<Value, Value> lower_sides(Context& context, const Node& assignment) {
    if (is_call(assignment))
        unsupported(context, assignment, "a defined assignment under a mask is not supported",
                    "write it as a loop");
    Value target = lower_designator(context, assignment.children[0]);
    return {std::move(target),
            converted(context, lower_value(context, assignment.children[1]), assignment.children[0].type)};
}

using ElementAction = std::function<void(const Exprs&)>;

/// The construct as the IF that it is for one element. Evaluates what is not elemental at once.
ElementAction as_branches(Context& context, const Node& where, std::vector<Value>& targets) {
    std::vector<std::pair<std::optional<Value>, std::vector<ElementAction>>> parts;
    for (const Branch& branch : branches_of(where)) {
        auto& [mask, actions] = parts.emplace_back();
        if (branch.mask) mask = lower_value(context, *branch.mask);
        for (const Node* statement : branch.statements) {
            if (!is(*statement, "AssignmentStmt")) {
                actions.push_back(as_branches(context, *statement, targets));
                continue;
            }
            const auto sides = lower_sides(context, *statement);
            targets.push_back(sides.first);
            actions.emplace_back([&context, sides, statement](const Exprs& offsets) {
                const Scoped position(context.position, statement->position);
                const Expr value = element(sides.second, offsets);
                assign_element(context, sides.first.at(offsets), value);
            });
        }
    }
    ElementAction rest = [](const Exprs&) {};
    for (std::size_t k = parts.size(); k-- > 0;)
        rest = [&context, part = parts[k], rest](const Exprs& offsets) {
            const Expr condition = part.first ? element(*part.first, offsets) : nullptr;
            ir::Block body = block_of(context, [&] {
                for (const ElementAction& action : part.second) action(offsets);
            });
            if (!condition) return emit(context, std::move(body));
            emit(context, ir::if_then(condition, std::move(body), block_of(context, [&] { rest(offsets); })));
        };
    return rest;
}

/// One nest for the whole construct; nothing if an element depends on others that it assigns.
std::optional<ir::Block> fused_where(Context& context, const Node& where) {
    bool sound = true;
    ir::Block fused = block_of(context, [&] {
        std::vector<Value> targets;
        const ElementAction branches = as_branches(context, where, targets);
        if (targets.empty()) return;
        ir::Block nest = block_of(context, [&] { loop_nest(context, targets[0].axes, branches); });
        sound = std::ranges::none_of(targets, [&](const Value& target) {
            return may_use(context, *context.out, target.var) || may_overlap(context, nest, target.var) ||
                   may_use(context, targets[0].axes[0].extent, target.var);
        });
        emit(context, std::move(nest));
    });
    return sound ? std::optional(std::move(fused)) : std::nullopt;
}

/// One statement after another, with stored masks. `pending` has the elements that no branch has taken.
void stepwise_where(Context& context, const Node& where, std::optional<Value> pending) {
    for (const Branch& branch : branches_of(where)) {
        std::optional<Value> control = pending;
        if (branch.mask) {
            const Value mask = lower_value(context, *branch.mask);
            control = new_array(context, "mask", ir::Type::Bool, mask.axes);
            if (pending) copy_elements(context, *control, scalar_value(ir::boolean(false)));
            copy_elements(context, *control, mask, pending);
            pending =
                elementwise({pending.value_or(scalar_value(ir::boolean(true))), *control}, ir::Type::Bool,
                            [](const Exprs& x) { return ir::both(x[0], ir::negation(x[1])); });
        }
        for (const Node* statement : branch.statements) {
            const Scoped position(context.position, statement->position);
            if (is(*statement, "AssignmentStmt")) {
                const auto [target, source] = lower_sides(context, *statement);
                assign_value(context, target, source, control);
            } else {
                stepwise_where(context, *statement, control);
            }
        }
    }
}

/// Makes `nest` read a copy of `var` that is taken now.
void read_from_copy(Context& context, ir::Block& nest, const Var& var) {
    const Value original = whole(var);
    const bool hidden = ir::any_stmt(nest, [&](const ir::Stmt& stmt) {
        return stmt.kind == ir::Kind::Call && var->scope == ir::Scope::Global;
    });
    const bool aliased = std::ranges::any_of(ir::variables_of(nest), [&](const Var& other) {
        return other != var && may_share(context, other, var);
    });
    if (hidden || aliased || var->object || ir::is_scattered(var) || !original.axes.back().extent)
        unsupported(context, "this FORALL may read elements of '" + var->name + "' that it assigns",
                    "copy the array first, and read the copy");
    const Var copy = ir::temporary(var->name + "_old", var->type);
    copy->storage = ir::Storage::Allocatable;
    copy->shape.resize(var->shape.size());
    const std::vector<ir::Dimension> bounds = dimensions_of(original.axes);
    for (std::size_t k = 0; k < bounds.size(); ++k)
        if (var->shape[k].upper || ir::is_constant(bounds[k].lower, 1)) copy->shape[k] = var->shape[k];
    emit(context, allocation(copy, bounds));
    context.to_free.push_back(copy);
    context.inner_arrays.push_back(copy);
    copy_elements(context, whole(copy), original);
    ir::for_each_stmt(nest, [&](ir::Stmt& stmt) {
        const bool assigns = stmt.target && stmt.target->var == var;
        ir::replace_exprs(stmt, [&](const Expr& expr) { return ir::rename(expr, {{var, copy}}); });
        if (assigns) stmt.target = ir::load(var, stmt.target->operands);
    });
}

void nest_headers(Context& context, const Nodes& headers, std::size_t level, const Node& statement) {
    if (level == headers.size()) return lower_statement(context, statement);
    emit(context, concurrent_nest(context, *headers[level], {},
                                  [&] { nest_headers(context, headers, level + 1, statement); }));
}

void forall_assignment(Context& context, const Nodes& headers, const Node& statement) {
    const Node& assignment = is(statement, "WhereStmt") ? statement.children[1] : statement;
    const Symbol* base = is(assignment, "AssignmentStmt") ? base_symbol(assignment.children[0]) : nullptr;
    if (!base || is_call(assignment))
        unsupported(context, statement, "this statement is not supported in a FORALL",
                    "write it as a DO loop");
    Var target = context.aliases.contains(base) ? context.aliases.at(base).var : variable(context, *base);
    for (const Symbol* part : path_of(assignment.children[0]))
        if (const Var field =
                is_component(*part) && !part->has("ParentComp") ? field_for(context, *part) : nullptr)
            target = ir::member(target, field);
    emit(context, block_of(context, [&] {
             ir::Block nest = block_of(context, [&] { nest_headers(context, headers, 0, statement); });
             if (ir::is_array(target) && may_overlap(context, nest, target))
                 read_from_copy(context, nest, target);
             emit(context, std::move(nest));
         }));
}

/// Each statement runs for all indices before the next one starts.
void forall_statements(Context& context, const Node& forall, Nodes headers) {
    const bool is_construct = is(forall, "ForallConstruct");
    headers.push_back(is_construct ? child(forall.children[0], "ConcurrentHeader") : &forall.children[0]);
    const Nodes statements =
        is_construct ? children(forall, "ForallBodyConstruct") : Nodes{&forall.children[1]};
    for (const Node* statement : statements) {
        if (is(*statement, "ForallConstruct") || is(*statement, "ForallStmt"))
            forall_statements(context, *statement, headers);
        else
            forall_assignment(context, headers, *statement);
        if (statement == statements.back()) break;
        // The headers are evaluated again for the next statement.
        const Usage done = usage_of(context.global.catalogue, *statement);
        for (const Node* header : headers)
            for (const auto& [symbol, count] : usage_of(context.global.catalogue, *header).mentions)
                if (done.written.contains(symbol) && child(*header, "Expr"))
                    unsupported(context, *header,
                                "the mask of this FORALL reads an array that the construct assigns",
                                "store the mask in a logical array first");
                else if (done.written.contains(symbol) && symbol->type.category == Category::Integer)
                    unsupported(context, *header,
                                "the bounds of this FORALL read an array that the construct assigns",
                                "store the bounds in variables first");
    }
}

} // namespace

void lower_where(Context& context, const Node& where) {
    if (std::optional<ir::Block> fused = fused_where(context, where)) return emit(context, std::move(*fused));
    stepwise_where(context, where, std::nullopt);
}

void lower_forall(Context& context, const Node& forall) { forall_statements(context, forall, {}); }

} // namespace ebbtide::frontend::fortran
