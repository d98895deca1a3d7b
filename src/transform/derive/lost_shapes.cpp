#include "transform/derive/lost_shapes.h"

#include "ir/walk.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// Whether its handle knows the bound, or nothing depends on it.
bool can_do_without(const Var& var, std::size_t dimension, bool is_upper, Language language) {
    if (language == Language::Fortran) return is_handle(var);
    return var->storage != Storage::Value && dimension == 0 && is_upper;
}

Expr replaced(const Expr& node, const std::map<Expr, Var, ByStructure>& extents) {
    if (const auto found = extents.find(node); found != extents.end()) return load(found->second);
    std::vector<Expr> operands;
    operands.reserve(node->operands.size());
    for (const Expr& operand : node->operands) operands.push_back(replaced(operand, extents));
    return operands == node->operands ? node : rebuild(node, std::move(operands));
}

} // namespace

LostShapes::LostShapes(const Routine& routine, const analysis::Effects& own, Losses losses)
    : losses_(std::move(losses)), language_(routine.language) {
    losses_.values.insert(own.writes.begin(), own.writes.end());
    losses_.bounds.insert(own.rebinds.begin(), own.rebinds.end());
    const auto is_local = [](const Var& var) { return var->scope == Scope::Local; };
    for (const Var& var : variables_of(routine))
        for (std::size_t d = 0; d < var->shape.size(); ++d)
            for (const bool is_upper : {false, true}) {
                const Expr& bound = is_upper ? var->shape[d].upper : var->shape[d].lower;
                if (!is_lost(bound) || can_do_without(var, d, is_upper, language_) ||
                    std::ranges::any_of(variables_of(bound), is_local) || extent_for_.contains(bound))
                    continue;
                extents_.push_back(make_variable({.name = "extent",
                                                  .type = bound->type,
                                                  .scope = Scope::Parameter,
                                                  .storage = Storage::Reference,
                                                  .generated = true}));
                extent_for_[bound] = extents_.back();
            }
}

bool LostShapes::is_lost(const Expr& bound) const {
    return any_node(bound, [&](const Expr& node) {
        if (!node->var || node->var->scope == Scope::Local) return false;
        const bool reads_values = node->op == Op::Load || node->op == Op::Address;
        return losses_.bounds.contains(node->var) ||
               (reads_values && !is_restorable(node->var) && losses_.values.contains(node->var));
    });
}

Block LostShapes::measuring() const {
    Block code;
    for (const auto& [bound, extent] : extent_for_) code.push_back(assign(load(extent), bound));
    return code;
}

Routine LostShapes::with_extents(Routine reverse) const {
    if (!extents_.empty())
        for_each_stmt(reverse.body, [&](Stmt& stmt) {
            replace_exprs(stmt, [&](const Expr& expr) { return replaced(expr, extent_for_); });
        });
    VarMap<Var> renamed;
    Routine copy = clone(reverse, renamed);
    for (const auto& [var, twin] : renamed)
        for (std::size_t d = 0; d < var->shape.size(); ++d)
            for (const bool is_upper : {false, true}) {
                const Expr& bound = is_upper ? var->shape[d].upper : var->shape[d].lower;
                if (!is_lost(bound)) continue;
                Expr& declared = is_upper ? twin->shape[d].upper : twin->shape[d].lower;
                if (can_do_without(var, d, is_upper, language_))
                    declared = nullptr;
                else
                    declared = rename(replaced(bound, extent_for_), renamed);
            }
    return copy;
}

} // namespace ebbtide::transform
