// Appending statements, and what may change or alias what.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

bool has_trait(const Context& context, const Var& var, std::string_view trait) {
    const auto found = context.symbols.find(var);
    return found != context.symbols.end() && found->second->has(trait);
}

bool can_be_pointed_at(const Context& context, const Var& var) {
    return var->storage == ir::Storage::Pointer || has_trait(context, var, "TARGET");
}

bool is_bound_query(const Expr& node) { return node->op == Op::LowerBound || node->op == Op::UpperBound; }

} // namespace

void unsupported(const Context& context, const std::string& cause, const std::string& remedy) {
    throw ir::Refusal(context.position, cause, remedy);
}

void unsupported(const Context& context, const Node& at, const std::string& cause,
                 const std::string& remedy) {
    throw ir::Refusal(at.position.file ? at.position : context.position, cause, remedy);
}

void emit(Context& context, ir::Stmt stmt) {
    if (!stmt.position.file) stmt.position = context.position;
    context.out->push_back(std::move(stmt));
}

void emit(Context& context, ir::Block block) {
    for (ir::Stmt& stmt : block) emit(context, std::move(stmt));
}

ir::Block block_of(Context& context, const Action& action) {
    ir::Block block;
    const Scoped out(context.out, &block);
    const Scoped to_free(context.to_free, {});
    action();
    free_on_leaving(block, context.to_free, context.position);
    return block;
}

void attempt(Context& context, const Action& action) {
    try {
        action();
    } catch (const ir::Refusal& refusal) {
        context.errors.insert(context.errors.end(), refusal.errors.begin(), refusal.errors.end());
    }
}

Expr remember(Context& context, const std::string& name, const Expr& value) {
    Expr copy = ir::load(ir::temporary(name, value->type));
    emit(context, ir::assign(copy, value));
    return copy;
}

bool is_invariant(const Context& context, const Expr& expr) {
    return !ir::any_node(expr, [&](const Expr& node) {
        const Var& var = node->var;
        if (!var || var->scope == ir::Scope::Constant) return false;
        if (var->scope == ir::Scope::Local || !context.symbols.contains(var)) return true;
        const Usage& usage = context.procedure.usage;
        const Symbol* symbol = context.symbols.at(var);
        return (is_bound_query(node) ? usage.rebound : usage.written).contains(symbol);
    });
}

Expr held_through(Context& context, const Usage& usage, const std::string& name, const Expr& expr) {
    const bool changes = ir::any_node(expr, [&](const Expr& node) {
        if (!node->var || !context.symbols.contains(node->var)) return false;
        const Symbol* symbol = context.symbols.at(node->var);
        if (is_bound_query(node)) return usage.rebound.contains(symbol);
        return usage.may_write(symbol) || can_be_pointed_at(context, node->var);
    });
    return changes ? remember(context, name, expr) : expr;
}

bool may_share(const Context& context, const Var& a, const Var& b) {
    if (a == b) return true;
    // Fortran lets a dummy that is a target overlap another target, too.
    const auto is_indirect = [&](const Var& var) {
        return var->storage == ir::Storage::Pointer || (var->assumed_shape && var->intent != ir::Intent::In);
    };
    return a->type == b->type && can_be_pointed_at(context, a) && can_be_pointed_at(context, b) &&
           (is_indirect(a) || is_indirect(b));
}

bool may_use(const Context& context, const Expr& expr, const Var& var) {
    return ir::any_node(expr, [&](const Expr& node) {
        return (node->op == Op::Load || node->op == Op::Address) && may_share(context, node->var, var);
    });
}

bool may_use(const Context& context, const ir::Block& block, const Var& var) {
    const bool reachable = var->scope == ir::Scope::Global || can_be_pointed_at(context, var);
    return ir::any_stmt(block, [&](const ir::Stmt& stmt) {
        bool found = reachable && stmt.kind == ir::Kind::Call;
        ir::for_each_expr(stmt, [&](const Expr& expr) { found = found || may_use(context, expr, var); });
        return found;
    });
}

bool mentions(const Expr& expr, const Var& var) {
    return ir::any_node(expr, [&](const Expr& node) { return node->var == var; });
}

} // namespace ebbtide::frontend::fortran
