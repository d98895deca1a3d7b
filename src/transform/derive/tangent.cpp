#include "transform/derive/tangent.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/chain_rule.h"

namespace ebbtide::transform {
using namespace ir;
using analysis::ActivityContext;
namespace {

/// A derived callee, and what of its context has a shadow parameter.
struct Callee {
    std::string key;
    ActivityContext shadowed;
};
using Callees = std::map<std::string, Callee>;

class TangentBuilder {
public:
    TangentBuilder(Derivation& derivation, Callees& callees, const std::string& key, Shadows& shadows)
        : derivation_(derivation), callees_(callees), key_(key),
          original_(derivation.program.routines.at(key)), shadows_(shadows),
          chain_(shadows, original_.body, derivation.effects) {}

    Routine build(const ActivityContext& context) {
        Routine derived = original_;
        derived.parameters.clear();
        const VarSet& written = derivation_.effects.of_routine(key_).writes;
        const auto add_shadow = [&](const Var& var) {
            const Var& shadow = shadows_.as_parameter(var, false);
            if (shadow->storage != Storage::Value && !written.contains(var) && !context.outputs.contains(var))
                shadow->intent = var->alias_class == 0 ? Intent::In : var->intent;
            derived.parameters.push_back(shadow);
        };
        for (const Var& parameter : original_.parameters) {
            derived.parameters.push_back(parameter);
            if (crosses(context, parameter)) add_shadow(parameter);
        }
        for (const Var& global : globals_by_name(context, derivation_.activity.outside())) add_shadow(global);
        if (original_.result && context.outputs.contains(original_.result)) add_shadow(original_.result);

        derived.body.clear();
        for (const Var& var : shadows_.active()) {
            if (var == derivation_.activity.outside() || context.inputs.contains(var)) continue;
            if (!is_array(var) || var->scope == Scope::Constant)
                derived.body.push_back(zero_fill(shadows_.of(var), original_.language));
        }
        append(derived.body, derive(original_.body));
        return derived;
    }

private:
    Block derive(const Block& block) {
        Block out;
        for (const Stmt& stmt : block) {
            if (stmt.kind == Kind::Call) {
                derive_call(stmt, out);
            } else if (stmt.body.empty() && stmt.otherwise.empty()) {
                if (stmt.target && shadows_.is_active(stmt.target->var)) derive_simple(stmt, out);
                out.push_back(stmt);
            } else {
                Stmt compound = stmt;
                compound.body = derive(stmt.body);
                compound.otherwise = derive(stmt.otherwise);
                extend_privates(compound, stmt, shadows_);
                out.push_back(std::move(compound));
            }
        }
        return out;
    }

    void derive_simple(const Stmt& stmt, Block& out) {
        Stmt mirror = stmt;
        mirror.target = shadows_.of(stmt.target);
        if (stmt.kind == Kind::Assign) {
            mirror.value = tangent_or_zero(stmt.value, stmt.position, out);
            // Even `yd += 0` stays for now: it shows protect() an element that must start at zero.
        } else if (stmt.value) {
            mirror.value = shadows_.of(stmt.value);
        }
        mirror.pooled = stmt.kind == Kind::Allocate || stmt.kind == Kind::Free;
        out.push_back(std::move(mirror));
        // The shadow of an allocatable is a pointer, which does not reset itself.
        if (stmt.target->var->storage != Storage::Allocatable ||
            (stmt.kind != Kind::Free && stmt.kind != Kind::Bind))
            return;
        out.push_back(ir::bind(shadows_.of(stmt.value ? stmt.value->var : stmt.target->var), nullptr));
    }

    Expr tangent_or_zero(const Expr& value, const Position& position, Block& out) {
        const Expr tangent = chain_.tangent(value, position, out);
        return tangent ? tangent : number(0, value->type);
    }

    void derive_call(const Stmt& call, Block& out) {
        const auto context = derivation_.context_of(call, shadows_.active());
        if (!context) return out.push_back(call);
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
        for (const Var& global : globals_by_name(callee.shadowed, derivation_.activity.outside()))
            derived.arguments.push_back(address(shadows_.of(global)));
        if (!original.result || !callee.shadowed.outputs.contains(original.result))
            return out.push_back(std::move(derived));

        // The callee writes its result's tangent while it may still read the arguments'.
        const Var result = shadows_.temporary(original.result->type);
        derived.arguments.push_back(address(result));
        out.push_back(assign(load(result), number(0, result->type), call.position));
        out.push_back(std::move(derived));
        out.push_back(assign(shadows_.of(call.target), load(result), call.position));
    }

    const Callee& derived_callee(const std::string& key, const ActivityContext& context) {
        const std::string id = specialisation(key, {&context.inputs, &context.outputs});
        if (const auto known = callees_.find(id); known != callees_.end()) return known->second;
        Shadows shadows(derivation_.active_variables(key, context), Mode::Tangent);
        ActivityContext shadowed = context;
        std::erase_if(shadowed.inputs, [&](const Var& var) { return !shadows.is_active(var); });
        Callee& callee = callees_[id] = {{}, shadowed};
        if (analysis::is_recursive(derivation_.program, key)) callee.key = derivation_.reserve_key(key, "_d");
        Routine derived = TangentBuilder(derivation_, callees_, key, shadows).build(shadowed);
        callee.key = derivation_.add_helper(std::move(derived), key, "_d", callee.key);
        return callee;
    }

    Derivation& derivation_;
    Callees& callees_;
    std::string key_;
    const Routine& original_;
    Shadows& shadows_;
    ChainRule chain_;
};

} // namespace

Routine derive_tangent(Derivation& derivation, const Request& request, Shadows& shadows) {
    Callees callees;
    return TangentBuilder(derivation, callees, request.head, shadows).build({request.wrt, request.of});
}

} // namespace ebbtide::transform
