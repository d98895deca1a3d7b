#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/reverser.h"
#include "transform/mpi/transfers.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;

Losses Reverser::losses_after(const Stmt& call) const {
    const analysis::EffectAnalysis& effects = routine_.derivation.effects;
    const Routine& callee = routine_.derivation.program.routines.at(call.callee);
    const analysis::Effects& summary = effects.of_routine(call.callee);
    const VarSet rebound = effects.of(call).rebinds;
    Losses losses{.is_concurrent = in_kernel_ || routine_.is_concurrent};
    const auto note = [&](const Var& inner, const Var& outer, bool is_lost) {
        const bool is_gone = rebound.contains(outer) || !available_.keeps_bounds(outer, call);
        if (is_gone) losses.bounds.insert(inner);
        if (is_gone || is_lost || !available_.keeps_after(outer, call)) losses.values.insert(inner);
    };
    for (const Var& var : summary.reads)
        if (var->scope == Scope::Global) note(var, var, false);
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
        const Expr& argument = call.arguments[k];
        const Var& parameter = callee.parameters[k];
        if (argument->op == Op::Address) {
            const Var& var = argument->var;
            const bool is_result_too = call.target && may_alias(call.target->var, var);
            note(parameter, var,
                 is_result_too || (!is_array(var) && !var->owner && var->type != Type::Object));
        } else if (argument->type == Type::Object && !available_.keeps(argument, call)) {
            losses.values.insert(parameter);
            losses.bounds.insert(parameter);
        }
        // A member can be reached only through its owner.
        if (parameter->owner && losses.bounds.contains(parameter->owner)) {
            losses.values.insert(parameter);
            losses.bounds.insert(parameter);
        }
    }
    return losses;
}

void Reverser::add_call(const Stmt& call, const Context& context, Steps& steps) {
    Derivation& derivation = routine_.derivation;
    Shadows& shadows = routine_.shadows;
    const Routine& callee = derivation.program.routines.at(call.callee);
    const SplitRoutine& split = routine_.split(call.callee, context, losses_after(call));
    const VarSet rebound = derivation.effects.of(call).rebinds;

    // A callee that is given an array, and redirects its handle by another name, goes on with the old one.
    VarMap<Var> held_apart;
    const auto shadow_argument = [&](const Expr& argument, const Var& parameter) {
        const Var& var = argument->var;
        if (!rebound.contains(var) || !var->links.empty() ||
            derivation.effects.of_routine(call.callee).rebinds.contains(parameter))
            return shadows.of(argument);
        Var& spare = held_apart[var];
        if (!spare) {
            spare = shadows.spare_handle(address(var));
            steps.push_back(forward_step(ir::bind(spare, shadows.of(address(var)), call.position)));
        }
        return address(spare, argument->operands);
    };
    Var result;
    std::map<std::size_t, Var> extents;
    Block before;
    Block after;
    const auto argument_for = [&](const Slot& slot) -> Expr {
        if (slot.role == Slot::Role::Tape) return address(tape_);
        if (slot.global) return shadows.of(address(slot.global));
        if (slot.role == Slot::Role::Result) {
            if (!result) result = shadows.spare_handle(call.target);
            return address(result);
        }
        if (slot.role == Slot::Role::Extent) return load(extents.at(slot.position));
        if (slot.role == Slot::Role::Seed) {
            const Expr seed = load(shadows.temporary(callee.result->type));
            before.push_back(assign(seed, shadows.of(call.target), call.position));
            before.push_back(assign(shadows.of(call.target), number(0, seed->type), call.position));
            return seed;
        }
        const Expr& argument = call.arguments[slot.position];
        if (slot.role == Slot::Role::Original) return argument;
        if (argument->op == Op::Address) return shadow_argument(argument, callee.parameters[slot.position]);
        const Var sum = shadows.temporary(argument->type);
        before.push_back(assign(load(sum), number(0, sum->type), call.position));
        append(after, routine_.chain.adjoint(argument, load(sum), call.position));
        return address(sum);
    };

    Stmt forward = ir::call(split.forward, {}, call.target, call.position);
    forward.written = call.written;
    for (const Slot& slot : split.forward_slots) {
        if (slot.role == Slot::Role::Extent) extents[slot.position] = temporary("extent", slot.type);
        forward.arguments.push_back(slot.role == Slot::Role::Extent ? address(extents[slot.position])
                                                                    : argument_for(slot));
        if (slot.role != Slot::Role::Shadow || slot.global) continue;
        const Expr& argument = call.arguments[slot.position];
        const Var& parameter = callee.parameters[slot.position];
        if (!derivation.pointees.at(call.callee).elements.contains(parameter) ||
            !may_be_copied(argument, parameter, callee.language))
            continue;
        if (parameter->is_asynchronous)
            steps.push_back(forward_step(require_contiguous(forward.arguments.back(), call.position)));
        else
            derivation.refuse(call.position,
                              "'" + callee.name + "' points at '" + argument->var->name +
                                  "', which may be passed as a temporary copy",
                              "give the parameter an assumed shape, or pass a whole allocated array");
    }
    Stmt backward = ir::call(split.reverse, {}, nullptr, call.position);
    for (const Slot& slot : split.reverse_slots) backward.arguments.push_back(argument_for(slot));
    before.push_back(std::move(backward));
    append(before, std::move(after));

    // What the call overwrites is restored only after its reverse has run.
    Step step = forward_step(call);
    keep_lost_values(before, call, step.overwrites, steps);
    for (const Var& var : rebound)
        if (shadows.is_active(var) && restores(shadows.of(var))) step.overwrites.insert(shadows.of(var));
    if (result) step.overwrites.insert(result);
    for (const auto& [position, extent] : extents) {
        step.overwrites.insert(extent);
        step.defines.insert(extent);
    }
    for (const Expr& argument : forward.arguments)
        if (argument->op == Op::Address && is_array(argument->var) && restores(argument->var))
            step.reads.insert(argument->var);
    step.forward = {std::move(forward)};
    step.needs = restorables_in(variables_of(before));
    step.reverse = std::move(before);
    steps.push_back(std::move(step));
    if (result)
        add_mirror({.kind = Kind::Bind,
                    .position = call.position,
                    .target = shadows.of(call.target),
                    .value = address(result)},
                   call, steps);
}

} // namespace ebbtide::transform
