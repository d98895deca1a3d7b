#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/reverser.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// Whether a Fortran compiler may pass a copy, which is gone when the call returns.
bool may_be_copied(const Expr& argument, const Var& parameter, Language language) {
    const auto is_range = [](const Expr& operand) { return operand->op == Op::Range; };
    return language == Language::Fortran && !parameter->assumed_shape && !is_handle(parameter) &&
           (argument->var->assumed_shape || std::ranges::any_of(argument->operands, is_range));
}

} // namespace

void Reverser::add_call(const Stmt& call, const analysis::ActivityContext& context, Steps& steps) {
    Derivation& derivation = routine_.derivation;
    Shadows& shadows = routine_.shadows;
    const Routine& callee = derivation.program.routines.at(call.callee);

    VarSet lost;
    for (const Var& var : derivation.effects.of_routine(call.callee).reads)
        if (var->scope == Scope::Global && !available_.keeps_after(var, call)) lost.insert(var);
    for (std::size_t k = 0; k < call.arguments.size(); ++k) {
        const Expr& argument = call.arguments[k];
        if (argument->op != Op::Address) continue;
        const bool is_result_too = call.target && may_alias(call.target->var, argument->var);
        if (is_result_too || !is_array(argument->var) || !available_.keeps_after(argument->var, call))
            lost.insert(callee.parameters[k]);
    }
    const SplitRoutine& split = routine_.split(call.callee, context, lost);

    Block before;
    Block after;
    const auto argument_for = [&](const Slot& slot) -> Expr {
        if (slot.role == Slot::Role::Tape) return address(tape_);
        if (slot.global) return address(shadows.of(slot.global));
        if (slot.role == Slot::Role::Seed) {
            const Expr seed = load(shadows.temporary(callee.result->type));
            before.push_back(assign(seed, shadows.of(call.target), call.position));
            before.push_back(assign(shadows.of(call.target), number(0, seed->type), call.position));
            return seed;
        }
        const Expr& argument = call.arguments[slot.position];
        if (slot.role == Slot::Role::Original) return argument;
        if (argument->op == Op::Address) return shadows.of(argument);
        const Var sum = shadows.temporary(argument->type);
        before.push_back(assign(load(sum), number(0, sum->type), call.position));
        append(after, routine_.chain.adjoint(argument, load(sum), call.position));
        return address(sum);
    };

    Stmt forward = ir::call(split.forward, {}, call.target, call.position);
    for (const Slot& slot : split.forward_slots) {
        forward.arguments.push_back(argument_for(slot));
        if (slot.role != Slot::Role::Shadow || slot.global) continue;
        const Expr& argument = call.arguments[slot.position];
        if (may_be_copied(argument, callee.parameters[slot.position], callee.language) ||
            routine_.dies_between_sweeps(argument->var))
            derivation.refuse(call.position,
                              "'" + callee.name + "' points at '" + argument->var->name +
                                  "', which may be passed as a temporary copy",
                              "give the parameter an assumed shape, or pass a whole allocated array");
    }
    Stmt backward = ir::call(split.reverse, {}, nullptr, call.position);
    for (const Slot& slot : split.reverse_slots) {
        const Expr argument = argument_for(slot);
        if (argument->op == Op::Address &&
            available_.loses(is_handle(argument->var) ? lower_bound(argument->var, 0) : argument, call) &&
            !shadows.holds_derivative(argument->var))
            derivation.refuse(call.position,
                              "the derivative of '" + callee.name + "' needs the bounds of '" +
                                  argument->var->name + "', which is freed later",
                              "pass the extents as arguments, or free the array after the head returns");
        backward.arguments.push_back(argument);
    }
    before.push_back(std::move(backward));
    append(before, std::move(after));

    // What the call overwrites is restored only after its reverse has run.
    Step step = forward_step(call);
    keep_lost_values(before, call, step.overwrites, steps);
    step.forward = {std::move(forward)};
    step.needs = restorables_in(variables_of(before));
    step.reverse = std::move(before);
    steps.push_back(std::move(step));
}

} // namespace ebbtide::transform
