#include "transform/jacobian/forks.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "transform/prepare/remove_jumps.h"

#include <algorithm>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

/// What a value depends on.
enum class Source { Integers, Reals, Inputs };
/// By storage_key; what is missing depends on integers, or is a real that depends on no input.
using State = std::map<std::int64_t, Source>;

bool raise(State& state, std::int64_t key, Source source) {
    if (source == Source::Integers || state[key] >= source) return false;
    state[key] = source;
    return true;
}

bool join(State& state, const State& other) {
    bool changed = false;
    for (const auto& [key, source] : other) changed |= raise(state, key, source);
    return changed;
}

Source source_of(const State& state, const Var& var) {
    const auto found = state.find(storage_key(var));
    return std::max(found == state.end() ? Source::Integers : found->second,
                    is_real(var->type) && var->scope != Scope::Constant ? Source::Reals : Source::Integers);
}

Source source_of(const State& state, const Expr& expr) {
    Source source = Source::Integers;
    for_each_node(expr, [&](const Expr& node) {
        if (node->op == Op::Load || node->op == Op::Address)
            source = std::max(source, source_of(state, node->var));
    });
    return source;
}

Outcomes outcomes_of(const State& state, const Expr& test, Source unknown) {
    if (source_of(state, test) < unknown) return {test, negation(test)};
    if (test->op != Op::Not && test->op != Op::And && test->op != Op::Or)
        return {boolean(true), boolean(true)};
    const Outcomes first = outcomes_of(state, test->operands[0], unknown);
    if (test->op == Op::Not) return {first.may_fail, first.may_hold};
    const Outcomes second = outcomes_of(state, test->operands[1], unknown);
    return {apply(test->op, {first.may_hold, second.may_hold}),
            apply(test->op == Op::And ? Op::Or : Op::And, {first.may_fail, second.may_fail})};
}

class ForkFinder {
public:
    explicit ForkFinder(Program& program) : program_(program), effects_(program) {}

    Forks run(const std::string& head, const VarSet& inputs) {
        for (const Var& var : inputs) raise(on_entry_[head], storage_key(var), Source::Inputs);
        const std::vector<std::string> order = analysis::callees_first(program_, head);
        do {
            changed_ = false;
            for (auto key = order.rbegin(); key != order.rend(); ++key) {
                State state = on_entry_[*key];
                flow(program_.routines.at(*key).body, state);
                changed_ |= join(on_return_[*key], state);
            }
        } while (changed_);
        return std::move(forks_);
    }

private:
    /// Returns what decides the jumps in it.
    Source flow(Block& block, State& state) {
        Source jumps = Source::Integers;
        for (Stmt& stmt : block) {
            if (stmt.kind == Kind::If) {
                jumps = std::max(jumps, flow_branch(stmt, state));
            } else if (is_loop(stmt) || stmt.kind == Kind::Labelled) {
                flow_loop(stmt, state);
            } else if (stmt.kind == Kind::Assign) {
                const Var& var = stmt.target->var;
                const Source source = source_of(state, stmt.value);
                if (!stmt.accumulate && !is_array(var) && var->alias_class == 0)
                    state.erase(storage_key(var));
                raise(state, storage_key(var), source);
            } else if (stmt.kind == Kind::Call || stmt.kind == Kind::Opaque) {
                flow_call(stmt, state);
            }
        }
        return jumps;
    }

    /// Inside an arm a variable is known; it is after them that it may have either value.
    void raise_written(const Stmt& stmt, Source source, State& state) const {
        if (source == Source::Integers) return;
        for (const Var& var : effects_.changes_of(stmt).writes) raise(state, storage_key(var), source);
    }

    Fork& fork_at(Stmt& stmt) {
        if (stmt.label == 0) stmt.label = new_label();
        return forks_[stmt.label];
    }

    Source flow_branch(Stmt& branch, State& state) {
        const Source test = source_of(state, branch.value);
        if (test != Source::Integers) fork_at(branch).test = outcomes_of(state, branch.value, Source::Reals);
        State other = state;
        const Source inner = std::max(flow(branch.body, state), flow(branch.otherwise, other));
        join(state, other);
        raise_written(branch, test, state);
        const auto leaves = [](const Block& arm) { return std::ranges::any_of(arm, is_jump); };
        return leaves(branch.body) || leaves(branch.otherwise) ? std::max(inner, test) : inner;
    }

    void flow_loop(Stmt& loop, State& state) {
        State& top = at_top_[&loop];
        join(top, state);
        State end = top;
        if (loop.index) end.erase(storage_key(loop.index));
        Source ending = std::max(flow(loop.body, end), source_of(top, loop.value));
        changed_ |= join(top, end);
        const Expr exit = is_loop(loop) ? trailing_exit_test(loop) : nullptr;
        if (std::max(source_of(top, loop.value), source_of(end, exit)) == Source::Inputs) {
            Fork& fork = fork_at(loop);
            if (loop.value) fork.test = outcomes_of(top, loop.value, Source::Inputs);
            if (exit) fork.exit = outcomes_of(end, exit, Source::Inputs);
        }
        for (const Expr& bound : {loop.first, loop.last, loop.step})
            ending = std::max(ending, source_of(state, bound));
        state = top;
        if (loop.index) state.erase(storage_key(loop.index));
        raise_written(loop, ending, state);
    }

    void flow_call(const Stmt& call, State& state) {
        const analysis::Effects effects = effects_.of(call);
        Source given = Source::Integers;
        for (const Var& var : effects.reads) given = std::max(given, source_of(state, var));
        const Routine* callee = analysis::calls_routine(call) ? &program_.routines.at(call.callee) : nullptr;
        if (callee == nullptr || !analysis::has_body(*callee)) {
            // Another rank's reals may depend on its inputs.
            const bool is_message = callee != nullptr && callee->communication;
            for (const Var& var : effects.writes)
                raise(state, storage_key(var),
                      !is_message          ? given
                      : is_real(var->type) ? Source::Inputs
                                           : Source::Integers);
            return;
        }
        State& entry = on_entry_[call.callee];
        const State& exit = on_return_[call.callee];
        const analysis::Effects& summary = effects_.of_routine(call.callee);
        const std::size_t count = std::min(call.arguments.size(), callee->parameters.size());
        for (std::size_t k = 0; k < count; ++k) {
            const Expr& argument = call.arguments[k];
            const bool is_storage = argument && argument->op == Op::Address;
            changed_ |= raise(entry, storage_key(callee->parameters[k]),
                              is_storage ? source_of(state, argument->var) : source_of(state, argument));
        }
        for (const Var& var : summary.reads)
            if (var->scope == Scope::Global)
                changed_ |= raise(entry, storage_key(var), source_of(state, var));
        const auto take = [&](const Var& ours, const Var& theirs) {
            raise(state, storage_key(ours), std::min(given, source_of(exit, theirs)));
        };
        for (std::size_t k = 0; k < count; ++k)
            if (summary.writes.contains(callee->parameters[k]) && call.arguments[k]->op == Op::Address)
                take(call.arguments[k]->var, callee->parameters[k]);
        for (const Var& var : summary.writes)
            if (var->scope == Scope::Global) take(var, var);
        if (call.target && callee->result) take(call.target->var, callee->result);
    }

    Program& program_;
    const analysis::EffectAnalysis effects_;
    std::map<std::string, State> on_entry_, on_return_;
    std::map<const Stmt*, State> at_top_;
    Forks forks_;
    bool changed_ = false;
};

} // namespace

Forks find_forks(Program& program, const std::string& head, const VarSet& inputs) {
    for (auto& [key, routine] : program.routines)
        for_each_stmt(routine.body, [](Stmt& stmt) {
            if (stmt.kind == Kind::If) stmt.label = 0;
        });
    return ForkFinder(program).run(head, inputs);
}

} // namespace ebbtide::transform::sparse
