// Appending statements, and what may change or alias what.
#include "frontend/fortran/lowering.h"

#include <algorithm>

namespace ebbtide::frontend::fortran {
namespace {

bool has_trait(const Context& context, const Var& var, std::string_view trait) {
    const auto found = context.symbols.find(var);
    return found != context.symbols.end() && found->second->has(trait);
}

bool is_behind_pointer(const Var& var) {
    return var->storage == ir::Storage::Pointer ||
           std::ranges::count(var->links, ir::Storage::Pointer, &ir::Link::storage) > 0;
}

bool can_be_pointed_at(const Context& context, const Var& var) {
    // SELECT TYPE names it through a pointer.
    for (Var part = var; part; part = part->owner)
        if (part->object && part->object->is_polymorphic && context.has_downcasts) return true;
    return is_behind_pointer(var) || has_trait(context, ir::root_of(var), "TARGET");
}

bool is_bound_query(const Expr& node) { return node->op == Op::LowerBound || node->op == Op::UpperBound; }

/// Whether code with this usage may change what `node` reads of a member of the variable `root`.
bool may_change_member(const Context& context, const Usage& usage, const Expr& node, const Symbol* root) {
    const bool shared = can_be_pointed_at(context, node->var);
    if (usage.rebound.contains(root) || (shared && usage.writes_indirectly)) return true;
    if (!shared && !usage.may_write(root)) return false;
    for (Var var = node->var; var->owner; var = var->owner) {
        const auto found = context.global.components.find(var->field);
        if (found == context.global.components.end()) return true;
        const Symbol* part = found->second;
        const Symbol& type = *part->scope->symbol;
        // Each declaration of a sequence type has symbols of its own.
        if (type.has("Sequence") || type.has("BIND_C") || usage.parts_written.contains(&root_type(type)) ||
            usage.parts_rebound.contains(part))
            return true;
        if (usage.parts_written.contains(part) && !(var == node->var && is_bound_query(node))) return true;
    }
    return false;
}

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
    if (value->type == ir::Type::Object) return element(copy_of(context, scalar_value(value), name));
    Expr copy = ir::load(ir::temporary(name, value->type));
    emit(context, ir::assign(copy, value));
    return copy;
}

bool is_invariant(const Context& context, const Expr& expr) {
    return !ir::any_node(expr, [&](const Expr& node) {
        const Var& var = node->var;
        if (!var || var->scope == ir::Scope::Constant) return false;
        if (var->scope == ir::Scope::Local || !context.symbols.contains(ir::root_of(var))) return true;
        const Usage& usage = context.procedure.usage;
        const Symbol* symbol = context.symbols.at(ir::root_of(var));
        if (var->owner) return may_change_member(context, usage, node, symbol);
        return (is_bound_query(node) ? usage.rebound : usage.written).contains(symbol);
    });
}

Expr held_through(Context& context, const Usage& usage, const std::string& name, const Expr& expr) {
    const bool changes = ir::any_node(expr, [&](const Expr& node) {
        if (!node->var) return false;
        if (!context.symbols.contains(ir::root_of(node->var))) return is_behind_pointer(node->var);
        const Symbol* symbol = context.symbols.at(ir::root_of(node->var));
        if (node->var->owner) return may_change_member(context, usage, node, symbol);
        if (is_bound_query(node)) return usage.rebound.contains(symbol);
        return usage.may_write(symbol) || can_be_pointed_at(context, node->var);
    });
    return changes ? remember(context, name, expr) : expr;
}

bool may_share(const Context& context, const Var& a, const Var& b) {
    if (a == b || ir::is_within(a, b) || ir::is_within(b, a)) return true;
    // Fortran lets a dummy that is a target overlap another target, too.
    const auto is_indirect = [&](const Var& var) {
        return is_behind_pointer(var) ||
               ((var->assumed_shape || var->owner || var->object) && var->scope == ir::Scope::Parameter &&
                var->intent != ir::Intent::In);
    };
    const bool has_parts = a->type == ir::Type::Object || b->type == ir::Type::Object;
    // Two components of records can meet only if one of them is a pointer to the other.
    if (!has_parts && a->owner && b->owner && a->field != b->field &&
        a->field->storage != ir::Storage::Pointer && b->field->storage != ir::Storage::Pointer)
        return false;
    return (a->type == b->type || has_parts) && can_be_pointed_at(context, a) &&
           can_be_pointed_at(context, b) && (is_indirect(a) || is_indirect(b));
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
