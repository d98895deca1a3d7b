#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/accounts/accounts.h"
#include "transform/derive/checkpoints.h"
#include "transform/derive/messages.h"
#include "transform/derive/reverser.h"
#include "transform/derive/steady/steady_loop.h"
#include "transform/prepare/loop_indices.h"
#include "transform/prepare/remove_jumps.h"
#include "transform/prepare/tidy.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool has_reals(const Expr& expr) {
    return any_node(expr, [](const Expr& node) { return is_real(node->type); });
}

bool uses_tape(const Block& block) {
    return any_stmt(block, [](const Stmt& stmt) {
        return stmt.tape || std::ranges::any_of(stmt.arguments, [](const Expr& argument) {
                   return argument->type == Type::Tape;
               });
    });
}

void insert_all(VarSet& into, const VarSet& more) { into.insert(more.begin(), more.end()); }

/// Which parts of reverse code to keep.
enum class Cut {
    Largest, ///< That hold no derivative.
    Calls,   ///< The smallest, but for calls of the maths library, which then need not be repeated.
    Smallest
};

class LostValues {
public:
    using Test = std::function<bool(const Expr&)>;
    LostValues(const Block& reverse, const Test& is_lost, const Shadows& shadows, Cut cut)
        : is_lost_(is_lost), shadows_(shadows), cut_(cut) {
        for_each_stmt(reverse,
                      [&](const Stmt& stmt) { for_each_expr(stmt, [&](const Expr& expr) { find(expr); }); });
    }
    std::vector<Expr> values;

private:
    void find(const Expr& node) {
        if (!any_node(node, is_lost_)) return;
        const bool is_value = node->op != Op::Address && node->op != Op::Range &&
                              node->type != Type::Object && !any_node(node, [&](const Expr& part) {
                                  return part->var && shadows_.holds_derivative(part->var);
                              });
        // An operand of a lazy operator may be unsafe to evaluate alone.
        const bool indivisible =
            node->op == Op::Select || node->op == Op::And || node->op == Op::Or || is_lost_(node);
        if (!is_value || !(indivisible || is_wanted_whole(node))) {
            for (const Expr& operand : node->operands) find(operand);
        } else if (std::ranges::none_of(values, [&](const Expr& known) { return same(known, node); })) {
            values.push_back(node);
        }
    }

    bool is_wanted_whole(const Expr& node) const {
        return cut_ == Cut::Largest ? node->op != Op::Neg : cut_ == Cut::Calls && is_library_call(node);
    }

    const Test& is_lost_;
    const Shadows& shadows_;
    Cut cut_;
};

std::string name_for_copy(const Expr& value) {
    if (value->op == Op::Load) return value->var->name + "_then";
    return value->type == Type::Bool ? "holds" : value->op == Op::Pow ? "power" : "factor";
}

Expr replaced(const Expr& node, const std::map<Expr, Expr, ByStructure>& copies) {
    if (const auto found = copies.find(node); found != copies.end()) return found->second;
    std::vector<Expr> operands;
    operands.reserve(node->operands.size());
    for (const Expr& operand : node->operands) operands.push_back(replaced(operand, copies));
    return operands == node->operands ? node : rebuild(node, std::move(operands));
}

/// The steps that `add` makes go on the account of `stmt`.
template <class Add> void add_charged(const Stmt& stmt, Steps& steps, const Add& add) {
    std::size_t k = steps.size();
    add();
    for (; k < steps.size(); ++k) charge(steps[k].forward, steps[k].reverse, stmt);
}

} // namespace

Step Reverser::reverse(const Block& block, Ending ending) {
    Steps steps;
    for (const Stmt& stmt : block) add_charged(stmt, steps, [&] { add_steps(stmt, steps); });
    return assemble(std::move(steps), ending, [this](const Var& var) { return save(var); });
}

Step Reverser::reverse_routine(Block first, Block last, Ending ending) {
    Steps steps;
    for (const Var& var : routine_.shadows.plan().pooled) {
        steps.push_back(forward_step(routine_.shadows.allocation(var)));
        steps.push_back(reverse_step({free_pooled(routine_.shadows.of(var))}));
    }
    steps.push_back(reverse_step(std::move(last)));
    for (const Stmt& stmt : routine_.original.body) add_charged(stmt, steps, [&] { add_steps(stmt, steps); });
    steps.push_back(reverse_step(std::move(first)));
    return assemble(std::move(steps), ending, [this](const Var& var) { return save(var); });
}

std::pair<Stmt, Stmt> Reverser::save(const Var& var) const {
    if (store_ == Store::Arrays) return save_in_array_(var);
    if (is_array(var)) return {push(tape_, address(var)), pop(tape_, address(var))};
    if (store_ == Store::Tape) return {push(tape_, load(var)), pop(tape_, load(var))};
    const Var copy = temporary(var->name + "_old", var->type);
    return {assign(load(copy), load(var)), assign(load(var), load(copy))};
}

/// Of a shadow with links, the outermost handle. The others are put back where they are set.
bool ReversedRoutine::restores(const Var& var) const {
    if (!shadows.holds_derivative(var)) return is_restorable(var);
    const Var original = shadows.original_of(var);
    return var->scope == Scope::Local && is_handle(var) &&
           (!original || is_own(original) || shadows.plan().pooled.contains(original));
}

VarSet Reverser::restorables_in(const VarSet& variables) const {
    VarSet restorables;
    for (const Var& var : variables)
        if (restores(var)) restorables.insert(var);
    return restorables;
}

Step Reverser::forward_step(Stmt stmt) const {
    analysis::Effects effects = routine_.derivation.effects.of(stmt);
    std::erase_if(effects.writes, is_array);
    if (stmt.target && !stmt.target->operands.empty() && stmt.kind != Kind::Call) {
        effects.reads.merge(effects.rebinds);
        effects.rebinds.clear();
    }
    if (stmt.kind != Kind::Free) effects.writes.merge(effects.rebinds);
    Step step{.overwrites = restorables_in(effects.writes), .reads = restorables_in(effects.reads)};
    if (stmt.target && stmt.target->operands.empty() && step.overwrites.contains(stmt.target->var) &&
        !step.reads.contains(stmt.target->var))
        step.defines.insert(stmt.target->var);
    step.forward.push_back(std::move(stmt));
    return step;
}

Step Reverser::reverse_step(Block reverse) const {
    VarSet needs = restorables_in(variables_of(reverse));
    return {.reverse = std::move(reverse), .needs = std::move(needs)};
}

Expr Reverser::kept(const Expr& value, const std::string& name, const Position& position,
                    Steps& steps) const {
    const Expr copy = load(temporary(name, value->type));
    steps.push_back(forward_step(assign(copy, value, position)));
    return copy;
}

Reverser::Copies Reverser::keep_lost_values(Block& reverse, const Stmt& stmt, const VarSet& also_lost,
                                            Steps& steps) const {
    const LostValues::Test is_lost = [&](const Expr& node) {
        if (keeps_library_calls_ && is_library_call(node))
            return any_node(stmt.value, [&](const Expr& part) { return same(part, node); });
        if (node->op == Op::Text) return available_.loses(node, stmt);
        return node->var && !routine_.shadows.holds_derivative(node->var) &&
               (available_.loses(node, stmt) || (node->op != Op::Address && also_lost.contains(node->var)));
    };
    std::vector<Expr> fewest = LostValues(reverse, is_lost, routine_.shadows, Cut::Smallest).values;
    if (fewest.empty()) return {};
    for (const Cut cut : {Cut::Calls, Cut::Largest})
        if (LostValues other(reverse, is_lost, routine_.shadows, cut); other.values.size() <= fewest.size())
            fewest = std::move(other.values);
    Copies copies;
    for (const Expr& value : fewest) copies[value] = kept(value, name_for_copy(value), stmt.position, steps);
    for_each_stmt(reverse, [&](Stmt& part) {
        replace_exprs(part, [&](const Expr& expr) { return replaced(expr, copies); });
    });
    return copies;
}

bool Reverser::needs_reversing(const Stmt& stmt) const {
    const analysis::Effects effects = routine_.derivation.effects.of(stmt);
    const VarSet& active = routine_.shadows.active();
    const auto acts_unseen = [&](const Stmt& inner) {
        return inner.runtime == Runtime::Watch || routine_.derivation.activity.passes_messages(inner, active);
    };
    return intersects(effects.writes, active) || intersects(effects.rebinds, active) ||
           intersects(effects.rebinds, routine_.retained) || any_stmt(stmt.body, acts_unseen) ||
           any_stmt(stmt.otherwise, acts_unseen);
}

void Reverser::add_steps(const Stmt& stmt, Steps& steps) {
    switch (stmt.kind) {
    case Kind::Assign: return add_assignment(stmt, steps);
    case Kind::Allocate:
    case Kind::Free:
    case Kind::Bind: return add_storage(stmt, steps);
    case Kind::If:
        if (needs_reversing(stmt)) return add_branch(stmt, steps);
        break;
    case Kind::For:
    case Kind::While:
        if (!needs_reversing(stmt)) break;
        if (is_steady(stmt, routine_.derivation, routine_.shadows)) return add_steady_loop(stmt, steps);
        if (!stmt.parallel.independent || !add_kernel(stmt, steps)) add_serial_loop(stmt, steps);
        return;
    default:
        if (stmt.runtime == Runtime::Watch) return add_watch(stmt, steps);
        if (carries_message(routine_.derivation, stmt, routine_.shadows.plan()))
            return add_message(stmt, steps);
        if (const auto context = routine_.derivation.context_of(stmt, routine_.shadows))
            return add_call(stmt, *context, steps);
        if (const Rule* rule = routine_.derivation.rule_for(stmt, routine_.shadows))
            return add_rule(stmt, *rule, steps);
        return add_passive(stmt, steps);
    }
    steps.push_back(forward_step(stmt));
}

void Reverser::add_passive(const Stmt& stmt, Steps& steps) {
    Block clearing;
    for (const Expr& place : routine_.derivation.cleared_by(stmt, routine_.shadows.plan()))
        clearing.push_back(routine_.shadows.cleared(place));
    keep_lost_values(clearing, stmt, {}, steps);
    steps.push_back(reverse_step(std::move(clearing)));
    steps.push_back(forward_step(stmt));
}

void Reverser::add_assignment(const Stmt& stmt, Steps& steps) {
    Stmt forward = stmt;
    if (routine_.shadows.is_active(stmt.target->var)) {
        const auto guards = in_kernel_ ? ChainRule::Guards::Selects : ChainRule::Guards::MayBranch;
        Block reverse = routine_.shadows.plan().stops ? Block{routine_.shadows.cleared(stmt.target)}
                                                      : routine_.chain.adjoint(stmt, guards);
        forward.value = replaced(stmt.value, keep_lost_values(reverse, stmt, {}, steps));
        steps.push_back(reverse_step(std::move(reverse)));
    }
    Step step = forward_step(forward);
    // A second evaluation may round differently, which a count or a flag must not depend on. In a serial
    // loop the tape is cheaper than a second division or call.
    step.repeatable =
        !step.defines.empty() && available_.keeps(forward.value, stmt) &&
        (is_real(forward.value->type) || !has_reals(forward.value)) &&
        (store_ == Store::Arrays ? !keeps_library_calls_ || !any_node(forward.value, is_library_call)
                                 : !any_node(forward.value, is_costly));
    steps.push_back(std::move(step));
}

void Reverser::add_branch(const Stmt& stmt, Steps& steps) {
    const Ending ending = store_ == Store::Variables ? Ending::Open : Ending::Branch;
    Step then = reverse(stmt.body, ending);
    Step otherwise = reverse(stmt.otherwise, ending);
    add_choice(stmt.value, stmt, std::move(then), std::move(otherwise), steps);
}

void Reverser::add_choice(Expr test, const Stmt& stmt, Step then, Step otherwise, Steps& steps) {
    Step step{.needs = std::move(then.needs),
              .overwrites = std::move(then.overwrites),
              .reads = std::move(then.reads)};
    step.needs.merge(otherwise.needs);
    step.overwrites.merge(otherwise.overwrites);
    step.reads.merge(otherwise.reads);
    for (const Var& var : then.defines)
        if (otherwise.defines.contains(var)) step.defines.insert(var);

    // If a test of reals came out differently the second time, pops would not match pushes.
    const bool fragile = has_reals(test) && store_ == Store::Tape;
    if (fragile || !available_.keeps(test, stmt) || intersects(variables_of(test), step.overwrites))
        test = kept(test, "taken", stmt.position, steps);
    const VarSet tested = restorables_in(variables_of(test));
    insert_all(step.needs, tested);
    insert_all(step.reads, tested);
    step.forward.push_back(
        if_then(test, std::move(then.forward), std::move(otherwise.forward), stmt.position));
    step.reverse.push_back(
        if_then(test, std::move(then.reverse), std::move(otherwise.reverse), stmt.position));
    steps.push_back(std::move(step));
}

Stmt Reverser::header_of(const Stmt& loop, const Stmt& at, Steps& steps) const {
    Stmt header{.kind = loop.kind,
                .position = loop.position,
                .remark = loop.remark,
                .account = loop.account,
                .value = loop.value,
                .label = loop.label,
                .index = loop.index,
                .first = loop.first,
                .last = loop.last,
                .step = loop.step,
                .parallel = loop.parallel};
    for (Expr* bound : {&header.first, &header.last, &header.step})
        if (*bound && (!available_.keeps(*bound, at) || has_reals(*bound)))
            *bound = kept(*bound, "bound", loop.position, steps);
    return header;
}

Block Reverser::clear_iteration_shadows(const Stmt& loop) {
    Block clearing;
    for (const Var& var : routine_.derivation.effects.of(loop.body).writes) {
        if (!routine_.shadows.is_active(var) || is_handle(var) || !var->links.empty()) continue;
        const bool dead =
            !is_array(var) && is_restorable(var) && !routine_.liveness.live_after_iteration(loop, var);
        if (dead || (loop.parallel.independent && loop.parallel.privates.contains(var)))
            clearing.push_back(routine_.shadows.cleared(address(var)));
    }
    return clearing;
}

void Reverser::add_serial_loop(const Stmt& loop, Steps& steps) {
    Stmt forward = header_of(loop, loop, steps);
    const bool exits_early = trailing_exit_test(loop) != nullptr;
    Reverser inner(routine_, available_, tape_, Store::Tape);
    inner.in_loop_ = true;
    inner.in_kernel_ = in_kernel_;
    Steps body_steps;
    for (std::size_t k = 0; k + (exits_early ? 1 : 0) < loop.body.size(); ++k)
        add_charged(loop.body[k], body_steps, [&] { inner.add_steps(loop.body[k], body_steps); });
    Step step =
        assemble(std::move(body_steps), Ending::Iteration, [&](const Var& var) { return inner.save(var); });
    const std::size_t step_length = step.forward.size();
    const std::size_t step_start = loop.kind == Kind::While || exits_early ? 1 : 0;
    Block reverse_body = clear_iteration_shadows(loop);
    insert_all(step.needs, restorables_in(variables_of(reverse_body)));
    append(reverse_body, std::move(step.reverse));
    step.defines.clear();

    Stmt backward;
    Expr progress; // How far the loop got, where its bounds do not tell.
    if (loop.kind == Kind::While) {
        progress = kept(integer(0, Type::I64), "passes", loop.position, steps);
        forward.body.push_back(accumulate(progress, integer(1), loop.position));
        backward =
            for_loop(temporary("pass", Type::I64), progress, integer(1), integer(-1), {}, loop.position);
        insert_all(step.reads, restorables_in(variables_of(loop.value)));
    } else {
        Expr start = forward.last;
        if (exits_early) {
            start = progress =
                kept(sub(forward.first, forward.step), "last_" + loop.index->name, loop.position, steps);
            forward.body.push_back(assign(progress, load(loop.index), loop.position));
        } else if (!is_constant(forward.step, 1) && !is_constant(forward.step, -1)) {
            start = add(forward.first, mul(add(trip_count(forward), -1), forward.step));
        }
        backward = for_loop(loop.index, start, forward.first, neg(forward.step), {}, loop.position);
        step.needs.erase(loop.index);
        step.reads.erase(loop.index);
        step.overwrites.insert(loop.index);
        for (const Expr& bound : {forward.first, forward.last, forward.step})
            insert_all(step.reads, restorables_in(variables_of(bound)));
    }
    if (progress) step.overwrites.insert(progress->var);
    for (const Expr& bound : {backward.first, backward.last, backward.step})
        insert_all(step.needs, restorables_in(variables_of(bound)));

    if (uses_tape(step.forward)) forward.parallel = {};
    append(forward.body, std::move(step.forward));
    if (exits_early) forward.body.push_back(loop.body.back());
    extend_privates(forward, loop, routine_.shadows);
    backward.body = std::move(reverse_body);
    backward.parallel.disjoint = loop.parallel.disjoint;
    backward.remark = "reversed";
    if (loop.parallel.independent)
        backward.remark += "; serial: its values come back from the tape in order";
    else if (!loop.remark.empty())
        backward.remark += "; " + loop.remark;
    step.forward.clear();
    step.forward.push_back(std::move(forward));
    step.reverse.clear();
    step.reverse.push_back(std::move(backward));
    if (!in_kernel_ && !routine_.is_reread)
        add_checkpoints(routine_, available_,
                        {loop, step_start, step_length, in_loop_ || routine_.loops_around > 0}, tape_, step);
    steps.push_back(std::move(step));
}

} // namespace ebbtide::transform
