// The adjoint of a fixed-point loop. One period is stored at the solution, and its reverse sweep is repeated
// from that one tape. Each round takes the state's adjoint one period back and adds to the parameters', which
// sums the series that Christianson's two phases solve for.
#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/reverser.h"
#include "transform/derive/steady/steady_loop.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

/// For code that is not reversed: the shadows' handles still follow the originals'. Storage that lasts may be
/// allocated once, and its shadow is freed by the reverse sweep.
class Mirror {
public:
    Mirror(const SteadyLoop& loop, Shadows& shadows) : loop_(loop), shadows_(shadows) {}

    Block of(Block block) {
        Block result;
        for (Stmt& stmt : block) {
            if (stmt.runtime == Runtime::Watch) continue;
            stmt.directive = nullptr;
            if (!stmt.parallel.independent) {
                stmt.body = of(std::move(stmt.body));
                stmt.otherwise = of(std::move(stmt.otherwise));
            }
            if (sets_handle(stmt) && stmt.kind != Kind::Free) add_mirror(stmt, result);
            result.push_back(std::move(stmt));
        }
        return result;
    }

    VarSet moved;  ///< Originals whose shadows' handles are set.
    VarSet spares; ///< Null, or a shadow that was allocated.

private:
    void add_mirror(const Stmt& stmt, Block& out) {
        const Var& handle = stmt.target->var;
        if (!shadows_.is_active(handle) || loop_.handles().scratch.contains(handle)) return;
        moved.insert(handle);
        if (stmt.kind == Kind::Bind) return out.push_back(shadows_.mirrored(stmt));
        const Var spare = shadows_.spare_handle(stmt.target);
        spares.insert(spare);
        append(out,
               {if_then(is_bound(spare), {loop_.failure("this fixed-point loop allocates '" + handle->name +
                                                        "' again and again; allocate it before the loop")}),
                shadows_.mirrored(stmt), ir::bind(spare, shadows_.of(stmt.target), stmt.position)});
    }

    const SteadyLoop& loop_;
    Shadows& shadows_;
};

/// The reverse sweep empties a table of shadows, so a second one would not find them.
void refuse_tables(Derivation& derivation, const Block& reverse, const Position& position) {
    std::set<std::string> seen;
    const std::function<bool(const Stmt&)> restores_row = [&](const Stmt& stmt) {
        if (analysis::calls_routine(stmt) && derivation.program.routines.contains(stmt.callee))
            return seen.insert(stmt.callee).second &&
                   any_stmt(derivation.program.routines.at(stmt.callee).body, restores_row);
        return stmt.kind == Kind::Pop && stmt.target->op == Op::Address && !stmt.target->operands.empty();
    };
    if (any_stmt(reverse, restores_row))
        derivation.refuse(position,
                          "this fixed-point loop, or a routine that it calls, sets up a table of arrays that "
                          "carry derivatives",
                          "allocate the table before the loop");
}

/// `reverse` goes back through one iteration. The loop made `passes` of them, so after the last whole period
/// come those that are left over.
Block until_converged(const SteadyLoop& loop, Block reverse, const Expr& passes, const Var& tape) {
    const Expr reading = load(temporary("reading", Type::I64));
    const Expr zero = integer(0, Type::I64);
    const Expr is_open = apply(Op::Equal, {loop.converged(), integer(0)});
    Block code = loop.open_test(passes);
    append(code,
           {call(Runtime::BeginRereading, {address(tape)}, reading), assign(loop.converged(), integer(0))});
    Block round{call(Runtime::Reread, {reading, address(tape)})};
    if (loop.has_period()) {
        const Expr count = load(temporary("count", Type::I64));
        round.push_back(
            for_loop(temporary("pass", Type::I64), integer(1), count, nullptr, std::move(reverse)));
        Block test = loop.test();
        test.push_back(if_then(negation(is_open), {assign(count, apply(Op::Rem, {passes, loop.period()}))}));
        round.push_back(if_then(is_open, std::move(test), {assign(count, zero)}));
        append(code, {assign(count, loop.period()),
                      while_loop(apply(Op::Greater, {count, zero}), std::move(round))});
    } else {
        append(round, std::move(reverse));
        append(round, loop.test());
        code.push_back(while_loop(is_open, std::move(round)));
    }
    append(code, {call(Runtime::EndRereading, {reading, address(tape)}), loop.close_test()});
    return code;
}

bool is_called_from_steady_loop(const Program& program, const Block& body) {
    const auto leads_there = [&](const Stmt& call) {
        return analysis::calls_routine(call) &&
               std::ranges::any_of(
                   analysis::callees_first(program, call.callee),
                   [&](const std::string& key) { return &program.routines.at(key).body == &body; });
    };
    return std::ranges::any_of(program.routines, [&](const auto& entry) {
        return any_stmt(entry.second.body,
                        [&](const Stmt& loop) { return loop.directive && any_stmt(loop.body, leads_there); });
    });
}

} // namespace

/// Self-contained: all that the reverse needs of what the block sets is on the tape.
Step Reverser::reverse_at_solution(Block block, const Stmt& loop, const SteadyLoop& steady) {
    const analysis::EffectAnalysis& effects = routine_.derivation.effects;
    const Block around = repeatedly(std::move(block));
    const analysis::Effects own = effects.of(around);
    Losses losses;
    for (const VarSet* named : {&own.reads, &own.writes})
        for (const Var& var : *named) {
            if (!available_.keeps(var, loop)) losses.values.insert(var);
            if (!available_.keeps_bounds(var, loop)) losses.bounds.insert(var);
        }
    const analysis::Liveness liveness(around, effects, steady.live());
    // It is stored once and reversed often, so what is costly to compute is worth storing.
    ReversedRoutine routine{routine_.derivation, routine_.original, routine_.shadows,
                            routine_.chain,      liveness,          routine_.split,
                            routine_.retained,   routine_.scoped,   own.writes};
    routine.is_reread = true;
    const Availability available(around, effects, losses, routine_.retained);
    Step step = Reverser(routine, available, tape_, Store::Tape).reverse(around[0].body, Ending::Closed);
    step.forward = steady.quietly(std::move(step.forward));
    step.defines.clear();
    step.needs.erase(steady.tester());
    return step;
}

void Reverser::add_watch(const Stmt& watch, Steps& steps) {
    Block reverse{SteadyLoop::on_shadows(watch, routine_.shadows)};
    keep_lost_values(reverse, watch, {}, steps);
    steps.push_back(reverse_step(std::move(reverse)));
}

void Reverser::add_steady_loop(const Stmt& loop, Steps& steps) {
    Shadows& shadows = routine_.shadows;
    const SteadyLoop steady(routine_.derivation, routine_.original.language, loop, shadows,
                            routine_.liveness);
    const auto add_forward = [&](const Block& code) {
        Step step = forward_step(if_then(load(temporary("once", Type::Bool)), code));
        step.forward = code;
        steps.push_back(std::move(step));
    };
    // `assemble` looks after the other handles.
    const auto unrestored_handles = [&](const VarSet& originals) {
        Transfer transfer;
        for (const Var& var : originals) {
            if (!shadows.is_active(var) || routine_.scoped.contains(var)) continue;
            const Expr handle = shadows.of(address(var));
            if (!handle->operands.empty() || !restores(handle->var))
                transfer.add({{push(tape_, handle)}, {pop(tape_, handle)}});
        }
        return transfer;
    };

    Mirror mirror(steady, shadows);
    const Transfer undoing = steady.undoing();
    Block unreversed = mirror.of(steady.solve());
    append(unreversed, undoing.push);
    append(unreversed, steady.quietly(mirror.of(steady.rest_of_iteration())));
    const Transfer entry = unrestored_handles(mirror.moved);
    add_forward(entry.push);
    steps.push_back(reverse_step(entry.pop));
    for (const Var& spare : mirror.spares) add_forward({ir::bind(spare, nullptr, loop.position)});
    add_forward(unreversed);
    for (const Var& spare : mirror.spares) steps.push_back(reverse_step({free_pooled(spare)}));
    const Expr passes = kept(steady.passes(), "passes_made", loop.position, steps);

    Step step = reverse_at_solution(steady.iteration(), loop, steady);
    refuse_tables(routine_.derivation, step.reverse, loop.position);
    const Transfer turn = unrestored_handles(routine_.derivation.effects.of(loop).rebinds);
    append(step.forward, turn.push);
    step.reverse.insert(step.reverse.begin(), turn.pop.begin(), turn.pop.end());
    Block forward{call(Runtime::StoreAll, {integer(1)})};
    forward[0].position = loop.position;
    forward[0].remark = "once more at the solution, for the reverse sweep; then it is undone";
    append(forward, steady.for_one_period(std::move(step.forward)));
    forward.push_back(call(Runtime::StoreAll, {integer(0)}));
    step.forward = std::move(forward);
    step.reverse = until_converged(steady, std::move(step.reverse), passes, tape_);
    step.needs.insert(passes->var);
    if (steady.has_period()) {
        step.overwrites.insert(steady.period()->var);
        step.needs.insert(steady.period()->var);
    }
    steps.push_back(std::move(step));

    if (Block last = steady.back_to_way_out(); !last.empty())
        steps.push_back(reverse_at_solution(std::move(last), loop, steady));
    add_forward(undoing.pop);
    add_forward({steady.finish_undoing()});
}

VarSet retainable(VarSet arrays, const Program& program, const Block& body) {
    VarSet excluded;
    VarSet zeroed;
    for_each_stmt(body, [&](const Stmt& loop) {
        if (loop.kind == Kind::Allocate && loop.zeroed) zeroed.insert(loop.target->var);
        if (!loop.directive) return;
        for_each_stmt(loop.body, [&](const Stmt& stmt) {
            if (stmt.kind == Kind::Allocate || stmt.kind == Kind::Free) excluded.insert(stmt.target->var);
        });
    });
    if (intersects(zeroed, arrays) && is_called_from_steady_loop(program, body)) excluded.merge(zeroed);
    std::erase_if(arrays, [&](const Var& var) { return has_alias_among(excluded, var); });
    return arrays;
}

} // namespace ebbtide::transform
