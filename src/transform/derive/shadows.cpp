#include "transform/derive/shadows.h"

#include "analysis/activity.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"

#include <algorithm>
#include <utility>

namespace ebbtide::transform {
using namespace ir;

bool Shadows::is_active(const Var& var) const { return is_real(var->type) && plan_.active.contains(var); }

bool Shadows::is_active(const Expr& expr) const {
    if (expr->op == Op::Load || expr->op == Op::Address) return is_active(expr->var);
    for (std::size_t k = 0; k < expr->operands.size(); ++k)
        if (analysis::passes_derivative(expr, k) && is_active(expr->operands[k])) return true;
    return false;
}

const Var& Shadows::of(const Var& var) {
    Var& shadow = shadows_[var];
    if (shadow) return shadow;
    const bool is_pointer = is_handle(var) || plan_.pooled.contains(var) || (is_array(var) && !is_own(var));
    shadow = make_variable({.name = plain_name(var) + suffix(),
                            .type = var->type,
                            .storage = is_pointer ? Storage::Pointer : Storage::Value,
                            .shape = var->shape,
                            .generated = true,
                            .alias_class = -var->alias_class,
                            .position = var->position,
                            .rows_may_overlap = var->rows_may_overlap,
                            .is_target = plan_.pointed_at.contains(var),
                            .is_asynchronous = var->is_asynchronous,
                            .holds_derivative = true});
    const int shift = plan_.boxed.contains(var) ? 1 : 0;
    if (shift > 0) {
        shadow->shape.insert(shadow->shape.begin(), {integer(0), integer(0)});
        if (plan_.language == Language::Fortran) shadow->unit_dimensions.insert(0);
        if (is_handle(var)) shadow->links.push_back({1, Storage::Pointer});
        shadow->is_target = true;
    }
    for (const Link& link : var->links) shadow->links.push_back({link.dimension + shift, Storage::Pointer});
    for (const int unit : var->unit_dimensions) shadow->unit_dimensions.insert(unit + shift);
    originals_[shadow] = var;
    return shadow;
}

Expr Shadows::of(const Expr& place) {
    std::vector<Expr> subscripts = place->operands;
    if (plan_.boxed.contains(place->var)) subscripts.insert(subscripts.begin(), integer(0));
    return (place->op == Op::Load ? load : address)(of(place->var), std::move(subscripts));
}

const Var& Shadows::as_parameter(const Var& var, bool by_reference) {
    const Var& shadow = of(var);
    shadow->scope = Scope::Parameter;
    shadow->is_optional = var->is_optional;
    const bool by_value = !by_reference && var->scope == Scope::Parameter && var->storage == Storage::Value;
    shadow->storage = by_value ? Storage::Value : Storage::Reference;
    if (!by_value) shadow->intent = Intent::InOut;
    if (plan_.boxed.contains(var)) return shadow;

    // The outermost handle of a member is its root's, unless that is a scalar.
    const bool is_callers =
        var->scope != Scope::Parameter || var->rebinds_argument || (var->owner && !is_array(root_of(var)));
    const bool rebinds = is_handle(var) && (is_own(var) || (plan_.rebound.contains(var) && is_callers));
    // A Fortran pointer brings its own bounds, which the original may have lost by the reverse sweep.
    if (rebinds || (is_handle(var) && plan_.held.contains(var) &&
                    (plan_.language == Language::Fortran || var->scope == Scope::Parameter))) {
        shadow->storage = Storage::Pointer;
        shadow->rebinds_argument = rebinds;
        shadow->intent = Intent::Unknown;
        return shadow;
    }
    shadow->assumed_shape = var->assumed_shape;
    // A Fortran handle has its bounds at run time, and the shadow must be indexed alike.
    for (std::size_t k = 0; k < level_of(var, 0).end; ++k) {
        if (var->shape[k].lower) continue;
        shadow->shape[k] = {lower_bound(var, static_cast<int>(k)), nullptr};
        shadow->assumed_shape = true;
    }
    return shadow;
}

Stmt Shadows::allocation(const Var& var) {
    const Var& shadow = of(var);
    std::vector<Dimension> bounds = shadow->shape;
    bounds.resize(level_of(shadow, 0).end);
    return allocate_pooled(shadow, std::move(bounds), true);
}

Stmt Shadows::mirrored(const Stmt& stmt) {
    const bool has_storage = stmt.kind == Kind::Bind && stmt.value && stmt.value->op == Op::Address;
    const auto is_target = [&](const Var& var) { return may_alias(var, stmt.target->var); };
    return {.kind = stmt.kind,
            .position = stmt.position,
            .target = of(stmt.target),
            .value = has_storage ? of(stmt.value) : nullptr,
            .bounds = stmt.bounds,
            // What fills a record or a caller's array may not be seen from here.
            .zeroed = stmt.kind == Kind::Allocate && (mode_ == Mode::Adjoint || stmt.zeroed || !stmt.pooled ||
                                                      std::ranges::any_of(plan_.start_at_zero, is_target)),
            .pooled = stmt.kind != Kind::Bind,
            .unbounded = stmt.unbounded};
}

Stmt Shadows::cleared(const Expr& place) {
    const Var& var = place->var;
    const bool is_whole = place->operands.size() < var->shape.size();
    return for_each_element(is_whole ? whole_extent(var) : std::vector<Dimension>{}, plan_.language,
                            [&](const std::vector<Expr>& subscripts) {
                                return assign(of(load(var, is_whole ? subscripts : place->operands)),
                                              number(0, var->type));
                            });
}

Var Shadows::original_of(const Var& var) const {
    const auto found = originals_.find(var);
    return found == originals_.end() ? nullptr : found->second;
}

Var Shadows::temporary(Type type) {
    const Var scalar = ir::temporary("t" + suffix(), type);
    scalar->holds_derivative = true;
    return *temporaries_.insert(scalar).first;
}

Var Shadows::spare_handle(const Expr& handle) {
    const Expr place = of(handle);
    Var spare = row_pointer(place->var, place->operands.size());
    if (place->var->alias_class == 0) place->var->alias_class = -handle->var->id;
    spare->alias_class = place->var->alias_class;
    spare->holds_derivative = true;
    temporaries_.insert(spare);
    return spare;
}

bool Shadows::holds_derivative(const Var& var) const {
    return originals_.contains(var) || temporaries_.contains(var);
}

Var row_pointer(const Var& var, std::size_t first) {
    const int skipped = static_cast<int>(first);
    Var row = temporary_array(plain_name(var) + "_row", var->type,
                              {var->shape.begin() + skipped, var->shape.end()});
    for (const Link& link : var->links)
        if (link.dimension > skipped) row->links.push_back({link.dimension - skipped, Storage::Pointer});
    for (const int unit : var->unit_dimensions)
        if (unit >= skipped) row->unit_dimensions.insert(unit - skipped);
    return row;
}

std::string plain_name(const Var& var) {
    std::string name = var->name;
    std::ranges::replace_if(name, [](char c) { return c == '%' || c == '.'; }, '_');
    return name;
}

bool has_alias_in(const VarSet& variables, const Var& var) {
    if (var->alias_class == 0) return variables.contains(var);
    return std::ranges::any_of(variables, [&](const Var& other) { return may_alias(other, var); });
}

bool is_own(const Var& var) { return var->scope == Scope::Local || var->scope == Scope::Constant; }

bool sets_handle(const Stmt& stmt) {
    return (stmt.kind == Kind::Allocate || stmt.kind == Kind::Free || stmt.kind == Kind::Bind) &&
           handle_at(stmt.target).has_value();
}

Block if_present(const Var& var, Block code) {
    const Var& root = root_of(var);
    if (!root->is_optional || code.empty()) return code;
    return {if_then(is_bound(root), std::move(code))};
}

Stmt for_each_element(const std::vector<Dimension>& box, Language language,
                      const std::function<Stmt(const std::vector<Expr>&)>& body) {
    std::vector<Expr> subscripts;
    for (std::size_t k = 0; k < box.size(); ++k) {
        const std::size_t letter = language == Language::Fortran ? box.size() - 1 - k : k;
        const bool narrow = box[k].lower->type == Type::I32 && box[k].upper->type == Type::I32;
        const std::string name(1, static_cast<char>('i' + letter));
        const bool is_unit = is_constant(box[k].lower, 0) && is_constant(box[k].upper, 0);
        subscripts.push_back(is_unit ? integer(0) : load(temporary(name, narrow ? Type::I32 : Type::I64)));
    }
    Stmt nest = body(subscripts);
    VarSet inner;
    for (std::size_t k = box.size(); k-- > 0;) {
        if (!subscripts[k]->var) continue;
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
        if (stmt.target) consider(stmt.target->var, stmt.target->operands.empty());
    });
    for (const Var& var : variables_of(derived.body)) consider(var, false);
    derived.parallel.privates = std::move(privates);
}

} // namespace ebbtide::transform
