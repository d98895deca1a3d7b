// A call by rule runs as it is. Its adjoint is called in reverse, on the values that the arguments had.
#include "analysis/calls.h"
#include "analysis/unseen_code.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/derive/reverser.h"
#include "transform/derive/windows.h"

namespace ebbtide::transform {
using namespace ir;

/// The argument at `position` as it was on entry, for the adjoint's `parameter`.
Expr Reverser::entry_value(const Stmt& call, std::size_t position, const Rule& rule, const Var& parameter,
                           Block& before, Steps& steps) {
    Derivation& derivation = routine_.derivation;
    const Routine& callee = derivation.program.routines.at(call.callee);
    const Expr& argument = call.arguments[position];
    const auto refuse = [&](const std::string& name) {
        derivation.refuse(call.position,
                          "the rule for '" + callee.name + "' needs '" + name + "', which changes afterwards",
                          "pass numbers and arrays of numbers instead");
        return argument;
    };
    if (argument->op != Op::Address)
        return argument->type != Type::Object || available_.keeps(argument, call) ? argument
                                                                                  : refuse(parameter->name);
    const Var& var = argument->var;
    if (var->type == Type::Object) return available_.keeps(var, call) ? argument : refuse(var->name);

    const bool is_read = callee.parameters[position]->intent != Intent::Out;
    if (is_single(derivation.program, call, position)) {
        const Var copy = temporary(plain_name(var) + "_entry", var->type);
        before.push_back(assign(load(copy), is_read ? load(var, argument->operands) : number(0, var->type),
                                call.position));
        return address(copy);
    }
    // An adjoint may run the original again, but is taken to leave the same inputs alone.
    const analysis::Effects& effects = derivation.effects.of_routine(rule.adjoint);
    const bool is_used = effects.reads.contains(parameter) || effects.writes.contains(parameter);
    const bool is_spoilt = analysis::has_body(derivation.program.routines.at(rule.adjoint)) &&
                           effects.writes.contains(parameter) && parameter->intent != Intent::In;
    if (is_used ? available_.keeps(var, call) && !is_spoilt : available_.keeps_bounds(var, call))
        return argument;

    std::optional<Window> window = window_of(derivation, routine_.original, call, position);
    if (!window) return argument;
    for (Dimension& dimension : window->box)
        for (Expr* bound : {&dimension.lower, &dimension.upper})
            if (!integer_value(*bound)) *bound = kept(*bound, "bound", call.position, steps);
    const Var copy = window->stand_in("_entry");
    steps.push_back(forward_step(allocate_pooled(copy, window->box, false)));
    if (is_read && is_used) {
        Stmt copying =
            for_each_element(window->box, routine_.original.language, [&](const std::vector<Expr>& at) {
                return assign(load(copy, at), window->element(at), call.position);
            });
        copying.remark = "what the adjoint of " + callee.name + " reads";
        steps.push_back(forward_step(std::move(copying)));
    }
    steps.push_back(reverse_step({free_pooled(copy)}));
    return window->passed(copy);
}

/// The seed of an output is scratch after the rule's adjoint, but the sweep goes on from zero.
Block Reverser::clear_seed(const Stmt& call, std::size_t position) {
    Derivation& derivation = routine_.derivation;
    Shadows& shadows = routine_.shadows;
    const Routine& callee = derivation.program.routines.at(call.callee);
    const Expr& argument = call.arguments[position];
    if (is_single(derivation.program, call, position)) return {shadows.cleared(argument)};
    const std::optional<Window> window = window_of(derivation, routine_.original, call, position);
    if (!window) return {};
    if (!window->is_given) {
        derivation.refuse(call.position,
                          "the rule for '" + callee.name + "' does not tell how much of '" +
                              argument->var->name + "' is overwritten",
                          "declare the parameter's extent, or list it among the rule's inputs too");
        return {};
    }
    return {for_each_element(window->box, routine_.original.language, [&](const std::vector<Expr>& at) {
        Stmt zero = assign(shadows.of(window->element(at)), number(0, argument->type), call.position);
        const Expr is_given = window->is_given(at);
        return is_constant(is_given, 1) ? zero : if_then(is_given, {zero}, {}, call.position);
    })};
}

void Reverser::add_rule(const Stmt& call, const Rule& rule, Steps& steps) {
    Derivation& derivation = routine_.derivation;
    Shadows& shadows = routine_.shadows;
    const Routine& adjoint = derivation.program.routines.at(rule.adjoint);
    Stmt backward = ir::call(rule.adjoint, {}, nullptr, call.position);
    Block before;
    Block after;
    Expr seed;
    if (call.target && rule.of.contains(-1)) {
        seed = load(shadows.temporary(call.target->type));
        before.push_back(
            assign(seed, shadows.is_active(call.target) ? shadows.of(call.target) : number(0, seed->type),
                   call.position));
    }
    if (call.target && shadows.is_active(call.target)) before.push_back(shadows.cleared(call.target));

    std::vector<Expr>& arguments = backward.arguments;
    const Routine& callee = derivation.program.routines.at(call.callee);
    for (std::size_t k = 0; k < call.arguments.size() && !callee.parameters[k]->owner; ++k) {
        const Expr& argument = call.arguments[k];
        arguments.push_back(
            entry_value(call, k, rule, adjoint.parameters.at(arguments.size()), before, steps));
        const bool is_input = rule.wrt.contains(static_cast<int>(k));
        if (!is_input && !rule.of.contains(static_cast<int>(k))) continue;
        if (!shadows.is_active(argument)) {
            arguments.push_back(zeros_for(derivation, routine_.original, call, k,
                                          adjoint.parameters.at(arguments.size()), before, after));
        } else if (argument->op == Op::Address) {
            arguments.push_back(shadows.of(argument));
            if (!is_input) append(after, clear_seed(call, k));
        } else {
            const Var sum = shadows.temporary(argument->type);
            before.push_back(assign(load(sum), number(0, sum->type), call.position));
            append(after, routine_.chain.adjoint(argument, load(sum), call.position));
            arguments.push_back(address(sum));
        }
    }
    if (rule.of.contains(-1))
        arguments.push_back(seed ? seed : number(0, adjoint.parameters.at(arguments.size())->type));
    for (const Expr& part : member_arguments(derivation, call, adjoint, arguments)) {
        if (part->var && !available_.keeps(part->var, call))
            derivation.refuse(call.position,
                              "the rule for '" + callee.name + "' needs '" + part->var->name +
                                  "', which changes afterwards",
                              "pass numbers and arrays of numbers instead");
        arguments.push_back(part);
    }
    before.push_back(std::move(backward));
    append(before, std::move(after));

    for (const Var& var : derivation.effects.of_routine(rule.adjoint).reads)
        if (var->scope == Scope::Global && analysis::has_body(adjoint) && !available_.keeps(var, call) &&
            variables_of(adjoint).contains(var))
            derivation.refuse(call.position,
                              "'" + adjoint.name + "' reads '" + var->name +
                                  "', which changes before the reverse sweep",
                              "pass it as an argument");
    keep_lost_values(before, call, {}, steps);
    // What this piece sets for itself is not needed from the forward sweep.
    Step reverse = reverse_step(std::move(before));
    for_each_stmt(reverse.reverse, [&](const Stmt& stmt) {
        if (stmt.index) reverse.needs.erase(stmt.index);
        if (stmt.target && stmt.kind != Kind::Free && !shadows.holds_derivative(stmt.target->var))
            reverse.needs.erase(stmt.target->var);
    });
    steps.push_back(std::move(reverse));
    steps.push_back(forward_step(call));
}

} // namespace ebbtide::transform
