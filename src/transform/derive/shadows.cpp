#include "transform/derive/shadows.h"

#include "analysis/activity.h"
#include "ir/build.h"
#include "ir/walk.h"

#include <utility>

namespace ebbtide::transform {
using namespace ir;

bool Shadows::is_active(const Expr& expr) const {
    if (expr->op == Op::Load || expr->op == Op::Address) return is_active(expr->var);
    for (std::size_t k = 0; k < expr->operands.size(); ++k)
        if (analysis::passes_derivative(expr, k) && is_active(expr->operands[k])) return true;
    return false;
}

const Var& Shadows::of(const Var& var) {
    Var& shadow = shadows_[var];
    if (shadow) return shadow;
    const bool handle = is_handle(var) && var->scope == Scope::Local;
    shadow = make_variable({.name = var->name + suffix(),
                            .type = var->type,
                            .storage = handle ? Storage::Pointer : Storage::Value,
                            .shape = var->shape,
                            .generated = true,
                            .alias_class = -var->alias_class,
                            .position = var->position});
    originals_[shadow] = var;
    return shadow;
}

Expr Shadows::of(const Expr& place) {
    return place->op == Op::Load ? load(of(place->var), place->operands)
                                 : address(of(place->var), place->operands);
}

const Var& Shadows::as_parameter(const Var& var, bool by_reference) {
    const Var& shadow = of(var);
    shadow->scope = Scope::Parameter;
    const bool by_value = !by_reference && var->scope == Scope::Parameter && var->storage == Storage::Value;
    shadow->storage = by_value ? Storage::Value : Storage::Reference;
    shadow->assumed_shape = var->assumed_shape;
    if (!by_value) shadow->intent = Intent::InOut;
    // A Fortran handle has its bounds at run time, and the shadow must be indexed alike.
    for (std::size_t k = 0; k < var->shape.size(); ++k) {
        if (var->shape[k].lower) continue;
        shadow->shape[k] = {lower_bound(var, static_cast<int>(k)), nullptr};
        shadow->assumed_shape = true;
    }
    return shadow;
}

Var Shadows::original_of(const Var& var) const {
    const auto found = originals_.find(var);
    return found == originals_.end() ? nullptr : found->second;
}

Var Shadows::temporary(Type type) { return *temporaries_.insert(ir::temporary("t" + suffix(), type)).first; }

bool Shadows::holds_derivative(const Var& var) const {
    return originals_.contains(var) || temporaries_.contains(var);
}

Stmt for_each_element(const std::vector<Dimension>& box, Language language,
                      const std::function<Stmt(const std::vector<Expr>&)>& body) {
    std::vector<Expr> subscripts;
    for (std::size_t k = 0; k < box.size(); ++k) {
        const std::size_t letter = language == Language::Fortran ? box.size() - 1 - k : k;
        const bool narrow = box[k].lower->type == Type::I32 && box[k].upper->type == Type::I32;
        subscripts.push_back(
            load(temporary(std::string(1, static_cast<char>('i' + letter)), narrow ? Type::I32 : Type::I64)));
    }
    Stmt nest = body(subscripts);
    VarSet inner;
    for (std::size_t k = box.size(); k-- > 0;) {
        const Position position = nest.position;
        nest = for_loop(subscripts[k]->var, box[k].lower, box[k].upper, nullptr, {std::move(nest)}, position);
        nest.parallel = {.independent = true, .disjoint = true, .privates = inner};
        inner.insert(nest.index);
    }
    return nest;
}

std::vector<Dimension> whole_extent(const Var& var) {
    std::vector<Dimension> box;
    box.reserve(var->shape.size());
    for (int k = 0; k < static_cast<int>(var->shape.size()); ++k)
        box.push_back({lower_bound(var, k), upper_bound(var, k)});
    return box;
}

Stmt zero_fill(const Var& var, Language language) {
    return for_each_element(whole_extent(var), language, [&](const std::vector<Expr>& subscripts) {
        return assign(load(var, subscripts), number(0, var->type));
    });
}

void extend_privates(Stmt& derived, const Stmt& original, const Shadows& shadows) {
    if (!derived.parallel.independent) return;
    const VarSet known = variables_of(original);
    VarSet privates;
    const auto consider = [&](const Var& var, bool set_whole) {
        const Var primal = shadows.original_of(var);
        const bool added = !primal && set_whole && !known.contains(var);
        if (added || original.parallel.privates.contains(primal ? primal : var)) privates.insert(var);
    };
    for_each_stmt(std::as_const(derived.body), [&](const Stmt& stmt) {
        if (stmt.index) privates.insert(stmt.index);
        if (stmt.tape) privates.insert(stmt.tape);
        if (stmt.target)
            consider(stmt.target->var, !is_array(stmt.target->var) || stmt.target->op == Op::Address);
    });
    for (const Var& var : variables_of(derived.body)) consider(var, false);
    derived.parallel.privates = std::move(privates);
}

} // namespace ebbtide::transform
