#include "transform/derive/tangent.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/walk.h"
#include "transform/derive/chain_rule.h"
#include "transform/derive/messages.h"
#include "transform/derive/steady/tangent.h"
#include "transform/derive/windows.h"
#include "transform/second_order/second_order.h"

#include <utility>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// A derived callee, and what of its context has a shadow parameter.
struct Callee {
    std::string key;
    Context shadowed;
};
using Callees = std::map<std::string, Callee>;

class TangentBuilder {
public:
    TangentBuilder(Derivation& derivation, Callees& callees, const std::string& key, Shadows& shadows)
        : derivation_(derivation), callees_(callees), key_(key),
          original_(derivation.program.routines.at(key)), shadows_(shadows),
          chain_(shadows, original_.body, derivation.effects) {}

    DerivedHead build(const Context& context) {
        DerivedHead result{original_};
        Routine& derived = result.routine;
        derived.parameters.clear();
        const VarSet& written = derivation_.effects.of_routine(key_).writes;
        const auto add_shadow = [&](const Var& var) {
            const Var& shadow = result.derivatives[var] = shadows_.as_parameter(var, false);
            if (shadow->storage == Storage::Reference && !written.contains(var) &&
                !context.outputs.contains(var))
                shadow->intent = var->alias_class == 0 && !shadow->is_target && shadow->links.empty()
                                     ? Intent::In
                                 : var->intent == Intent::In && !var->owner ? Intent::In
                                                                            : Intent::Unknown;
            derived.parameters.push_back(shadow);
        };
        for (const Var& parameter : original_.parameters) {
            derived.parameters.push_back(parameter);
            if (crosses(context, parameter)) add_shadow(parameter);
        }
        for (const Var& global : globals_by_name(context)) add_shadow(global);
        if (original_.result && crosses(context, original_.result)) add_shadow(original_.result);

        const ShadowPlan& plan = shadows_.plan();
        derived.body.clear();
        for (const Var& var : plan.pooled) derived.body.push_back(shadows_.allocation(var));
        for (const Var& var : shadows_.active()) {
            if (!shadows_.is_active(var) || context.inputs.contains(var)) continue;
            const bool is_unset =
                is_own(var) && !is_handle(var) && var->links.empty() &&
                (var->scope == Scope::Constant || var->owner || plan.start_at_zero.contains(var));
            if (!is_array(var) || is_unset)
                append(derived.body, if_present(var, {shadows_.cleared(address(var))}));
        }
        append(derived.body, derive(original_.body));
        for (const Var& var : plan.pooled) derived.body.push_back(free_pooled(shadows_.of(var)));
        return result;
    }

private:
    Block derive(const Block& block) {
        Block out;
        for (const Stmt& stmt : block) {
            if (add_runtime_tangent(stmt, shadows_, out)) continue;
            if (stmt.kind == Kind::Call || stmt.kind == Kind::Opaque) {
                derive_call(stmt, out);
            } else if (is_steady(stmt, derivation_, shadows_)) {
                append(out, derive_steady(stmt));
            } else if (stmt.body.empty() && stmt.otherwise.empty()) {
                if (stmt.target && shadows_.is_active(stmt.target->var)) derive_simple(stmt, out);
                out.push_back(stmt);
            } else {
                Stmt compound = stmt;
                compound.body = derive(stmt.body);
                compound.otherwise = derive(stmt.otherwise);
                // A pooled shadow is one for all iterations.
                if (intersects(stmt.parallel.privates, shadows_.plan().pooled)) compound.parallel = {};
                extend_privates(compound, stmt, shadows_);
                out.push_back(std::move(compound));
            }
        }
        return out;
    }

    Block derive_steady(const Stmt& loop) {
        const analysis::EffectAnalysis& effects = derivation_.effects;
        std::optional<analysis::Liveness> whole;
        const analysis::Liveness& liveness =
            liveness_ != nullptr
                ? *liveness_
                : whole.emplace(original_.body, effects, analysis::visible_to_caller(original_, effects));
        return steady_tangent({derivation_, original_.language, loop, shadows_, liveness}, derivation_,
                              shadows_, [&](const Block& part, const analysis::Liveness& within) {
                                  const analysis::Liveness* outer = std::exchange(liveness_, &within);
                                  Block tangent = derive(part);
                                  liveness_ = outer;
                                  return tangent;
                              });
    }

    void derive_simple(const Stmt& stmt, Block& out) {
        if (stmt.kind == Kind::Assign) {
            if (shadows_.plan().stops) return out.push_back(shadows_.cleared(stmt.target));
            Stmt mirror = stmt;
            mirror.target = shadows_.of(stmt.target);
            // Even `yd += 0` stays for now: it shows protect() an element that must start at zero.
            mirror.value = tangent_or_zero(stmt.value, stmt.position, out);
            return out.push_back(std::move(mirror));
        }
        const std::optional<Level> handle = handle_at(stmt.target);
        // A callee that frees an array of the head's caller leaves its derivative alone.
        if (!handle || !handle_at(shadows_.of(stmt.target))) return;
        const Stmt mirror = shadows_.mirrored(stmt);
        out.push_back(mirror);
        // The shadow of an allocatable is a pointer, which does not reset itself.
        const Expr& emptied = stmt.kind == Kind::Free ? mirror.target : mirror.value;
        if (handle->storage == Storage::Allocatable && emptied)
            out.push_back({.kind = Kind::Bind, .position = stmt.position, .target = emptied});
    }

    Expr tangent_or_zero(const Expr& value, const Position& position, Block& out) {
        const Expr tangent = chain_.tangent(value, position, out);
        return tangent ? tangent : number(0, value->type);
    }

    void derive_call(const Stmt& call, Block& out) {
        if (carries_message(derivation_, call, shadows_.plan()))
            return append(out, message_tangent(derivation_, call, shadows_));
        if (const Rule* rule = derivation_.rule_for(call, shadows_)) return apply_rule(call, *rule, out);
        const auto context = derivation_.context_of(call, shadows_);
        if (!context) {
            for (const Expr& place : derivation_.cleared_by(call, shadows_.plan()))
                out.push_back(shadows_.cleared(place));
            return out.push_back(call);
        }
        const Callee& callee = derived_callee(call.callee, *context);
        const Routine& original = derivation_.program.routines.at(call.callee);
        Stmt derived = call;
        derived.callee = callee.key;
        derived.arguments.clear();
        for (std::size_t k = 0; k < call.arguments.size(); ++k) {
            const Expr& argument = call.arguments[k];
            derived.arguments.push_back(argument);
            if (!crosses(callee.shadowed, original.parameters[k])) continue;
            derived.arguments.push_back(argument->op == Op::Address
                                            ? shadows_.of(argument)
                                            : tangent_or_zero(argument, call.position, out));
        }
        for (const Var& global : globals_by_name(callee.shadowed))
            derived.arguments.push_back(shadows_.of(address(global)));
        add_call(std::move(derived),
                 original.result && crosses(callee.shadowed, original.result) ? original.result : nullptr,
                 out);
    }

    /// The callee writes its result's tangent while it may still read the arguments'. `original` is that
    /// result, or null if it has none.
    void add_call(Stmt call, const Var& original, Block& out, const std::vector<Expr>& members = {}) {
        const Expr target = call.target;
        const Position position = call.position;
        const bool is_wanted = target && shadows_.is_active(target->var);
        call.arguments.insert(call.arguments.end(), members.begin(), members.end());
        if (!original) {
            if (is_wanted) out.push_back(shadows_.cleared(target));
            return out.push_back(std::move(call));
        }
        const Var result =
            is_array(original) ? shadows_.spare_handle(target) : shadows_.temporary(original->type);
        call.arguments.insert(call.arguments.end() - std::ssize(members), address(result));
        if (!is_array(result)) out.push_back(assign(load(result), number(0, result->type), position));
        out.push_back(std::move(call));
        if (!is_wanted) return;
        out.push_back({.kind = is_array(result) ? Kind::Bind : Kind::Assign,
                       .position = position,
                       .target = shadows_.of(target),
                       .value = is_array(result) ? address(result) : load(result)});
    }

    void apply_rule(const Stmt& call, const Rule& rule, Block& out) {
        const Routine& tangent = derivation_.program.routines.at(rule.tangent);
        Stmt derived = call;
        derived.callee = rule.tangent;
        derived.arguments.clear();
        Block after;
        const Routine& callee = derivation_.program.routines.at(call.callee);
        for (std::size_t k = 0; k < call.arguments.size() && !callee.parameters[k]->owner; ++k) {
            const Expr& argument = call.arguments[k];
            derived.arguments.push_back(argument);
            if (!rule.wrt.contains(static_cast<int>(k)) && !rule.of.contains(static_cast<int>(k))) continue;
            const Var& parameter = tangent.parameters.at(derived.arguments.size());
            if (argument->op != Op::Address && argument->op != Op::Absent)
                derived.arguments.push_back(tangent_or_zero(argument, call.position, out));
            else if (shadows_.is_active(argument))
                derived.arguments.push_back(shadows_.of(argument));
            else
                derived.arguments.push_back(
                    zeros_for(derivation_, original_, call, k, parameter, out, after));
        }
        const std::vector<Expr> members = member_arguments(derivation_, call, tangent, derived.arguments);
        add_call(std::move(derived), rule.of.contains(-1) ? tangent.result : nullptr, out, members);
        append(out, std::move(after));
    }

    const Callee& derived_callee(const std::string& key, const Context& context) {
        const std::string id = specialisation(key, context);
        if (const auto known = callees_.find(id); known != callees_.end()) return known->second;
        Shadows shadows(derivation_.plan_shadows(key, context, false), Mode::Tangent);
        Context shadowed = context;
        std::erase_if(shadowed.inputs, [&](const Var& var) { return !shadows.is_active(var); });
        Callee& callee = callees_[id] = {{}, shadowed};
        if (derivation_.calls.is_recursive(key)) callee.key = derivation_.reserve_key(key, "_d");
        Routine derived = TangentBuilder(derivation_, callees_, key, shadows).build(shadowed).routine;
        callee.key = derivation_.add_helper(std::move(derived), key, "_d", callee.key);
        return callee;
    }

    Derivation& derivation_;
    Callees& callees_;
    std::string key_;
    const Routine& original_;
    Shadows& shadows_;
    ChainRule chain_;
    const analysis::Liveness* liveness_ =
        nullptr; ///< Of the part of a fixed-point loop that is being derived.
};

} // namespace

DerivedHead derive_tangent(Derivation& derivation, const Request& request, const Context& given,
                           Shadows& shadows) {
    Callees callees;
    return TangentBuilder(derivation, callees, request.head, shadows).build(given);
}

} // namespace ebbtide::transform
