#include "transform/derive/messages.h"

#include "analysis/messages.h"
#include "ir/quotes.h"
#include "ir/walk.h"
#include "transform/derive/reverser.h"
#include "transform/mpi/forms.h"

namespace ebbtide::transform {
using namespace ir;
using Form = Communication::Form;
using Role = Communication::Role;
namespace {

/// Passive code sends no derivative, and what it receives has none.
BufferDerivative shadows_of_buffers(Shadows& shadows) {
    return [&shadows](const Expr& buffer, const Communication::Buffer& use) {
        const bool is_cut = shadows.plan().stops && !use.is_received;
        return shadows.is_active(buffer->var) && !is_cut ? shadows.of(buffer) : nullptr;
    };
}

bool has_derivative(const Stmt& stmt, const Communication& call, const ShadowPlan& plan) {
    if (call.role == Role::Remote)
        return !plan.stops && (intersects(analysis::sent_reals(stmt, call), plan.active) ||
                               intersects(analysis::received_reals(stmt, call), plan.active));
    if (call.is_always_derived || intersects(call.channels, plan.active)) return true;
    return call.channels.empty() && intersects(analysis::received_reals(stmt, call), plan.active);
}

} // namespace

bool carries_message(const Derivation& derivation, const Stmt& stmt, const ShadowPlan& plan) {
    const Communication* call = analysis::communication_of(derivation.program, stmt);
    return call != nullptr && call->form == Form::Original &&
           (has_derivative(stmt, *call, plan) ? call->obstacle.empty()
                                              : intersects(call->neighbours, plan.active));
}

void check_message(Derivation& derivation, const Stmt& call, const ShadowPlan& plan) {
    const Routine& callee = derivation.program.routines.at(call.callee);
    const Communication& communication = *callee.communication;
    if (communication.obstacle.empty() || !has_derivative(call, communication, plan)) return;
    const bool is_certain = communication.role == Role::Remote || !communication.is_always_derived;
    derivation.refuse(
        call.position,
        in_quotes(callee.name) + (is_certain ? " carries" : " may carry") + " a derivative, but " +
            communication.obstacle,
        "pass the numbers in an array of reals, by a call that docs/mpi.md lists; if they need no "
        "derivative, pass --passive " +
            callee.name);
}

Block message_tangent(Derivation& derivation, const Stmt& call, Shadows& shadows) {
    const bool is_active =
        has_derivative(call, *analysis::communication_of(derivation.program, call), shadows.plan());
    return in_form(derivation.program, call, is_active ? Form::Tangent : Form::Plain,
                   shadows_of_buffers(shadows));
}

void Reverser::add_message(const Stmt& call, Steps& steps) {
    Program& program = routine_.derivation.program;
    const Communication& communication = *analysis::communication_of(program, call);
    Step step = forward_step(call);
    if (communication.role == Role::Probe || communication.role == Role::Release ||
        !has_derivative(call, communication, routine_.shadows.plan())) {
        step.forward = in_form(program, call, Form::Plain);
        return steps.push_back(std::move(step));
    }
    const BufferDerivative derivative = shadows_of_buffers(routine_.shadows);
    step.forward = in_form(program, call, Form::Forward, derivative, tape_);
    step.reverse = in_form(program, call, Form::Reverse, derivative, tape_);
    // What the call overwrites is restored only after its reverse has run.
    keep_lost_values(step.reverse, call, step.overwrites, steps);
    step.needs = restorables_in(variables_of(step.reverse));
    for (const Var& var : restorables_in(variables_of(step.forward)))
        if (is_array(var)) step.reads.insert(var);
    steps.push_back(std::move(step));
}

} // namespace ebbtide::transform
