#include "transform/derive/steady/steady_loop.h"

#include "analysis/calls.h"
#include "ir/build.h"
#include "ir/loop_directive.h"
#include "ir/quotes.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/replay.h"
#include "transform/derive/steady/reach.h"
#include "transform/mpi/shared_loops.h"
#include "transform/prepare/remove_jumps.h"
#include "transform/rules/names.h"
#include "transform/rules/stop.h"

#include <algorithm>

#include <utility>

namespace ebbtide::transform {
using namespace ir;
using analysis::Accesses;
namespace {

/// As in runtime/ebbtide_runtime.h.
enum IterationFlag { Tangent = 1, Single = 2, MayIdle = 4 };
enum Role { Parameter, Iterated, Listed };

/// Each iteration of a period is stored, so one that never ends must be given up.
constexpr std::int64_t longest_period = 1000;

Expr wide(std::int64_t value) { return integer(value, Type::I64); }

Expr c_string(const std::string& text, Language language) {
    return source_text({string_literal(text, language) + (language == Language::C ? "" : "//achar(0)")},
                       Type::Object);
}

/// Finds where one variable, or an alias, is given values.
class Updater {
public:
    Updater(const analysis::EffectAnalysis& effects, Var var) : effects_(effects), var_(std::move(var)) {}

    bool always_runs(const Block& block) const {
        return std::ranges::any_of(block, [&](const Stmt& stmt) {
            if (is_whole(stmt)) return updates(stmt);
            if (stmt.kind == Kind::If) return always_runs(stmt.body) && always_runs(stmt.otherwise);
            return stmt.kind == Kind::For && !trailing_exit_test(stmt) && always_runs(stmt.body);
        });
    }

    void raise(const Var& flag, Block& block) const {
        for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
            if (!is_whole(*stmt)) {
                raise(flag, stmt->body);
                raise(flag, stmt->otherwise);
            } else if (updates(*stmt)) {
                block.insert(stmt, assign(load(flag), boolean(true)));
                return;
            }
        }
    }

private:
    static bool is_whole(const Stmt& stmt) {
        return stmt.parallel.independent || stmt.directive || (stmt.body.empty() && stmt.otherwise.empty());
    }
    bool updates(const Stmt& stmt) const {
        return !sets_handle(stmt) && has_alias_among(effects_.of(stmt).writes, var_);
    }

    const analysis::EffectAnalysis& effects_;
    Var var_;
};

/// Whether an inner solver, or a test of reals, may skip its work at the solution.
bool may_idle(const Program& program, const Block& iteration) {
    const auto does_work = [](const Stmt& stmt) { return is_loop(stmt) || analysis::calls_routine(stmt); };
    const auto may_skip = [&](const Stmt& stmt) {
        if (stmt.kind == Kind::If)
            return any_node(stmt.value, [](const Expr& node) { return is_real(node->type); }) &&
                   (any_stmt(stmt.body, does_work) || any_stmt(stmt.otherwise, does_work));
        return !stmt.directive &&
               (stmt.kind == Kind::While || (stmt.kind == Kind::For && trailing_exit_test(stmt)));
    };
    return any_stmt(iteration, [&](const Stmt& stmt) {
        if (!analysis::calls_routine(stmt)) return may_skip(stmt);
        return std::ranges::any_of(
            analysis::callees_first(program, stmt.callee),
            [&](const std::string& key) { return any_stmt(program.routines.at(key).body, may_skip); });
    });
}

} // namespace

bool is_steady(const Stmt& loop, const Derivation& derivation, const Shadows& shadows) {
    return loop.directive && !shadows.plan().stops &&
           std::ranges::any_of(derivation.effects.of(loop).writes,
                               [&](const Var& var) { return shadows.is_active(var); });
}

SteadyLoop::SteadyLoop(Derivation& derivation, Language language, const Stmt& loop, Shadows& shadows,
                       const analysis::Liveness& liveness)
    : derivation_(derivation), language_(language), loop_(loop), shadows_(shadows), stages_(stages_of(loop)),
      passes_(temporary("passes", Type::I64)), period_(temporary("period", Type::I64)),
      converged_(temporary("converged", Type::I32)), tester_(temporary("iteration", Type::I64)),
      kept_(temporary("solution", Type::Tape)) {
    const analysis::EffectAnalysis& effects = derivation.effects;
    VarSet results;
    for (const Var& var : effects.of(loop.body).writes) {
        if (var->type != Type::Tape && liveness.live_after_iteration(loop, var)) live_.insert(var);
        if (shadows.is_active(var) && liveness.live_after(loop, var)) results.insert(var);
    }
    VarSet carried = slice_iteration(stages_, results, derivation.program, effects);
    live_.insert(carried.begin(), carried.end());
    for (const auto& [way, before] : stages_.statements_before)
        if (before == 0) first_inner_way_ = way + 1;
    if (loop.index && variables_of(stages_.body).contains(loop.index)) {
        index_ = temporary(loop.index->name + "_again", loop.index->type);
        rename(stages_.body, {{loop.index, index_}});
        carried.insert(passes_);
    }
    effects_ = effects.of(stages_.body);
    handles_ = classify_handles(loop.body);
    std::erase_if(handles_.swapped, [&](const Var& var) { return !effects_.rebinds.contains(var); });
    refuse_moving_storage();
    Block whole = advance(1);
    append(whole, stages_.body);
    period_rule_ = find_period(derivation, whole, carried, handles_, shadows.active());
    find_watched();
}

void SteadyLoop::find_watched() {
    VarSet reached = effects_.writes;
    if (derivation_.mode == Mode::Adjoint) reached.insert(effects_.reads.begin(), effects_.reads.end());
    for_each_stmt(stages_.body, [&](const Stmt& stmt) {
        for (const Var& var : stmt.parallel.privates)
            if (is_array(var) && !is_handle(var)) reached.erase(var);
    });
    int groups = 0;
    for (const Var& var : reached) {
        const bool is_set = effects_.writes.contains(var);
        if (!shadows_.is_active(var) || handles_.scratch.contains(var) || (is_set && !live_.contains(var)))
            continue;
        const auto twin = std::ranges::find_if(watched_, [&](const auto& other) {
            return is_array(var) && is_array(other.first) && may_alias(other.first, var);
        });
        watched_[var] = twin == watched_.end() ? groups++ : twin->second;
        if (is_set && !Updater(derivation_.effects, var).always_runs(stages_.body))
            updates_[var] = {temporary(plain_name(var) + "_was_set", Type::Bool),
                             temporary(plain_name(var) + "_is_set", Type::Bool)};
    }
}

void SteadyLoop::refuse_moving_storage() const {
    const auto refuse = [&](const Stmt& stmt, const Var& var, const std::string& what) {
        derivation_.refuse(stmt.position,
                           "in a fixed-point loop, " + (var->generated ? "an array" : in_quotes(var->name)) +
                               " " + what,
                           "allocate it before the loop, and copy into it or swap two buffers");
    };
    for (const Stmt& stmt : stages_.body)
        if (stmt.kind == Kind::Allocate && handles_.lasting.contains(stmt.target->var))
            refuse(stmt, stmt.target->var, "takes the state to new storage in each iteration");
    for_each_stmt(loop_.body, [&](const Stmt& stmt) {
        if (analysis::calls_routine(stmt))
            for (const Var& var : derivation_.effects.of(stmt).rebinds)
                if (shadows_.is_active(var))
                    refuse(stmt, var, "is redirected by a routine that cannot be inlined");
        if (!sets_handle(stmt)) return;
        const Var& handle = stmt.target->var;
        if (!stmt.target->operands.empty() && is_real(handle->type) && effects_.rebinds.contains(handle))
            refuse(stmt, handle, "has one of its rows redirected");
        if (stmt.kind == Kind::Bind && stmt.value && stmt.value->var && handles_.scratch.contains(handle) &&
            !handles_.scratch.contains(stmt.value->var) && effects_.rebinds.contains(handle))
            refuse(stmt, handle, "points both at storage of one iteration and at storage that lasts");
    });
}

Expr SteadyLoop::passes() const { return load(passes_); }
Expr SteadyLoop::period() const { return has_period() ? load(period_) : wide(1); }
Expr SteadyLoop::converged() const { return load(converged_); }

Stmt SteadyLoop::failure(const std::string& message) const {
    return call(Runtime::Stop, {c_string(place_of(loop_.position) + ": " + message, language_)});
}

Expr SteadyLoop::left_by(std::int64_t first, std::int64_t last) const {
    const auto is = [&](Op op, std::int64_t way) { return apply(op, {load(stages_.way_out), integer(way)}); };
    return first == last ? is(Op::Equal, first) : both(is(Op::GreaterEqual, first), is(Op::LessEqual, last));
}

Block SteadyLoop::advance(std::int64_t passes) const {
    Block code;
    if (!index_) return code;
    if (passes != 0) code.push_back(accumulate(load(passes_), wide(passes), loop_.position));
    const Expr done = convert(add(load(passes_), -1), index_->type);
    code.push_back(assign(load(index_), add(loop_.first, mul(done, loop_.step)), loop_.position));
    return code;
}

Block SteadyLoop::statements(std::size_t first, std::size_t end) const {
    return {stages_.body.begin() + static_cast<std::ptrdiff_t>(first),
            stages_.body.begin() + static_cast<std::ptrdiff_t>(end)};
}

Block SteadyLoop::solve() const {
    Block code{assign(passes(), wide(0), loop_.position)};
    Stmt loop = loop_;
    loop.directive = nullptr;
    loop.remark = "to the steady state";
    for (const auto& [var, flags] : updates_) {
        code.push_back(assign(load(flags.in_loop), boolean(is_listed(var)), loop_.position));
        Updater(derivation_.effects, var).raise(flags.in_loop, loop.body);
    }
    loop.body.insert(loop.body.begin(), accumulate(passes(), wide(1), loop_.position));
    code.push_back(std::move(loop));
    if (first_inner_way_ > 1)
        code.push_back(
            if_then(left_by(1, first_inner_way_ - 1), {accumulate(passes(), wide(-1))}, {}, loop_.position));
    return code;
}

/// Storage that lasts is put back by its address, so it must not be freed.
Block SteadyLoop::keeping(Block code) const {
    refresh_labels(code);
    for_each_stmt(code, [&](Stmt& stmt) {
        if (stmt.kind != Kind::Free || !handles_.lasting.contains(stmt.target->var)) return;
        const Var handle = stmt.target->var;
        stmt = if_then(
            is_bound(handle),
            {failure("this fixed-point loop moves '" + handle->name + "' to new storage at its solution")},
            {}, stmt.position);
    });
    for (const Var& var : effects_.writes) {
        if (!is_array(var) || var->object || handles_.scratch.contains(var) || !live_.contains(var)) continue;
        announce_accesses(
            derivation_, language_, code, var, Accesses::Writes, [&](const Expr& first, const Expr& last) {
                return call(Runtime::Keep, {address(kept_), integer(bytes_of(var->type)), first, last});
            });
    }
    return code;
}

Block SteadyLoop::rest_of_iteration() const {
    Block code;
    const auto& cuts = stages_.statements_before;
    for (auto cut = cuts.lower_bound(first_inner_way_); cut != cuts.end(); ++cut) {
        Block part = statements(cut->second,
                                std::next(cut) == cuts.end() ? stages_.body.size() : std::next(cut)->second);
        if (!part.empty())
            code.push_back(
                if_then(left_by(first_inner_way_, cut->first), keeping(std::move(part)), {}, loop_.position));
    }
    if (code.empty()) return code;
    code[0].remark = "the rest of the iteration that was left";
    Block whole = advance(0);
    append(whole, std::move(code));
    return whole;
}

Block SteadyLoop::iteration() const {
    Block code = stages_.body;
    for (const auto& [var, flags] : updates_) Updater(derivation_.effects, var).raise(flags.in_period, code);
    code = keeping(std::move(code));
    const Accesses accesses = derivation_.mode == Mode::Adjoint ? Accesses::All : Accesses::Writes;
    for (const auto& [var, group] : watched_)
        if (is_array(var))
            announce_accesses(derivation_, language_, code, var, accesses,
                              [&, &array = var](const Expr& first, const Expr& last) {
                                  std::vector<Expr> arguments = watch_arguments(array);
                                  arguments.insert(arguments.end(),
                                                   {integer(bytes_of(array->type)), first, last});
                                  return call(Runtime::Watch, std::move(arguments));
                              });
    Block whole = advance(1);
    append(whole, std::move(code));
    return whole;
}

Block SteadyLoop::for_one_period(Block pass) const {
    Block code;
    for (const auto& [var, flags] : updates_)
        code.push_back(assign(load(flags.in_period), boolean(false), loop_.position));
    if (has_period()) {
        const auto reading = [&](const Expr& phase, const std::string& when, Block& out) {
            const Var& var = phase->var;
            const Expr copy =
                load(temporary(plain_name(var) + when, phase->op == Op::Load ? var->type : Type::I64));
            if (phase->op == Op::Load) {
                out.push_back(assign(copy, phase));
                return copy;
            }
            std::vector<Expr> first;
            first.reserve(var->shape.size());
            for (std::size_t d = 0; d < var->shape.size(); ++d)
                first.push_back(lower_bound(var, static_cast<int>(d), first));
            out.push_back(if_then(is_bound(var), {call(Runtime::Locate, {address(var, first)}, copy)},
                                  {assign(copy, wide(0))}));
            return copy;
        };
        const Expr again = load(temporary("again", Type::Bool));
        Expr is_back = apply(Op::Equal, {apply(Op::Rem, {period(), period_rule_.factor}), wide(0)});
        if (is_constant(period_rule_.factor, 1)) is_back = boolean(true);
        pass.push_back(accumulate(period(), wide(1)));
        for (const Expr& phase : period_rule_.phases) {
            const Expr before = reading(phase, "_before", code);
            const Expr after = phase->op == Op::Load ? phase : reading(phase, "_after", pass);
            is_back = both(is_back, apply(Op::Equal, {before, after}));
        }
        pass.push_back(assign(again, negation(is_back)));
        pass.push_back(if_then(
            both(again, apply(Op::GreaterEqual, {period(), wide(longest_period)})),
            {failure("the pointers, flags and counts that steer this fixed-point loop do not repeat within " +
                     std::to_string(longest_period) + " iterations")}));
        append(code, {assign(period(), wide(0)), assign(again, boolean(true)),
                      while_loop(again, std::move(pass), loop_.position)});
        code.back().remark = "at the solution, until pointers and counts repeat";
    } else {
        append(code, std::move(pass));
    }
    for (const auto& [var, flags] : updates_)
        code.push_back(if_then(
            both(load(flags.in_loop), negation(load(flags.in_period))),
            {failure("at its solution, this fixed-point loop skips the update of '" + var->name +
                     "', whose derivative would be lost; update it in every iteration, or before the loop")},
            {}, loop_.position));
    return code;
}

Block SteadyLoop::back_to_way_out() const {
    const auto is_active = [&](const Var& var) { return shadows_.is_active(var); };
    std::int64_t last_inner_way = 0;
    for (const auto& [way, before] : stages_.statements_before) {
        const analysis::Effects rest = derivation_.effects.of(statements(before, stages_.body.size()));
        if (std::ranges::any_of(rest.writes, is_active) || std::ranges::any_of(rest.rebinds, is_active))
            last_inner_way = way;
    }
    if (last_inner_way < first_inner_way_) return {};
    const Var pass = temporary("pass", Type::I64);
    const Expr is_whole = has_period() ? apply(Op::Less, {load(pass), period()}) : boolean(false);
    Block code = advance(1);
    std::size_t first = 0;
    Expr goes_on = boolean(true);
    const auto add_part = [&](std::size_t end) {
        Block part = keeping(statements(std::exchange(first, end), end));
        if (is_constant(goes_on, 1))
            append(code, std::move(part));
        else if (!part.empty() && !is_constant(goes_on, 0))
            code.push_back(if_then(goes_on, std::move(part), {}, loop_.position));
    };
    for (const auto& [way, before] : stages_.statements_before) {
        if (way < first_inner_way_ || way > last_inner_way) continue;
        add_part(before);
        goes_on =
            way == last_inner_way ? is_whole : apply(Op::Or, {is_whole, left_by(way + 1, last_inner_way)});
    }
    if (has_period()) {
        add_part(stages_.body.size());
        code = {for_loop(pass, wide(1), period(), nullptr, std::move(code), loop_.position)};
    }
    Stmt whole = if_then(left_by(first_inner_way_, last_inner_way), std::move(code), {}, loop_.position);
    whole.remark = "on to where the loop was left";
    return {std::move(whole)};
}

Transfer SteadyLoop::undoing() const {
    Transfer transfer;
    if (index_) transfer.add(transfer_elements(kept_, {passes_}, language_));
    for (const Var& var : effects_.writes) {
        const bool is_scratch = handles_.scratch.contains(var);
        if (!live_.contains(var) || (is_array(var) && !var->object && !is_scratch) ||
            !can_transfer(var, language_) || !has_true_extent(var, language_))
            continue;
        Transfer own = transfer_elements(kept_, {var}, language_);
        if (is_scratch) {
            const Expr existed = load(temporary(plain_name(var) + "_existed", Type::Bool));
            own.push.insert(own.push.begin(), assign(existed, is_bound(var)));
            own.pop = {if_then(existed, std::move(own.pop))};
        }
        transfer.add(std::move(own));
    }
    if (std::ranges::any_of(effects_.writes, is_array))
        transfer.add({{push(kept_, wide(0))}, {call(Runtime::PutBack, {address(kept_)})}});
    return transfer;
}

Stmt SteadyLoop::finish_undoing() const { return call(Runtime::CloseTape, {address(kept_)}); }

Block SteadyLoop::quietly(Block code) const {
    if (!effects_.observable) return code;
    VarSet all = variables_of(code);
    all.insert(effects_.writes.begin(), effects_.writes.end());
    try {
        return Replays::of(derivation_).make(code, all, language_, nullptr).again;
    } catch (const Refusal& refusal) {
        for (const Diagnostic& error : refusal.errors)
            derivation_.refuse(error.position,
                               error.cause + ", for the fixed-point loop at " + place_of(loop_.position),
                               error.remedy);
        return code;
    }
}

bool SteadyLoop::is_listed(const Var& var) const {
    return std::ranges::any_of(loop_.directive->state,
                               [&](const std::string& name) { return is_spelt(name, var->name, language_); });
}

std::vector<Expr> SteadyLoop::watch_arguments(const Var& var) const {
    const Role role = is_listed(var) ? Listed : has_alias_among(effects_.writes, var) ? Iterated : Parameter;
    return {load(tester_), integer(watched_.at(var)), integer(role)};
}

Stmt SteadyLoop::on_shadows(Stmt watch, Shadows& shadows) {
    for (Expr& argument : watch.arguments)
        if (argument->op == Op::Address && shadows.is_active(argument->var)) argument = shadows.of(argument);
    return watch;
}

Block SteadyLoop::open_test(const Expr& passes) const {
    const LoopDirective& directive = *loop_.directive;
    const bool is_tangent = derivation_.mode == Mode::Tangent;
    const auto is_single = [&](const Var& var) { return var->type == Type::F32 && shadows_.is_active(var); };
    const int flags = (is_tangent ? Tangent : 0) |
                      (std::ranges::any_of(effects_.writes, is_single) ? Single : 0) |
                      (!is_tangent && may_idle(derivation_.program, stages_.body) ? MayIdle : 0);
    Stmt opening = call(Runtime::OpenIteration,
                        {c_string(place_of(loop_.position), language_), integer(flags),
                         integer(std::ssize(watched_)), passes, real(is_tangent ? 0 : directive.reduction),
                         real(is_tangent ? 0 : directive.residual), wide(directive.most_iterations)},
                        load(tester_));
    opening.position = loop_.position;
    opening.remark = "the derivative iterates at the solution until it has converged";
    Block code{std::move(opening)};
    append(code, share_if_needed(derivation_.program, language_, stages_.body, "share_iteration", tester_));
    return code;
}

Block SteadyLoop::test() const {
    Block code;
    for (const auto& [var, group] : watched_) {
        if (is_array(var)) continue;
        std::vector<Expr> arguments = watch_arguments(var);
        arguments.push_back(convert(shadows_.of(load(var)), Type::F64));
        append(code, if_present(shadows_.of(var), {call(Runtime::WatchValue, std::move(arguments))}));
    }
    code.push_back(call(Runtime::HasConverged, {load(tester_)}, converged()));
    return code;
}

Stmt SteadyLoop::close_test() const { return call(Runtime::CloseIteration, {load(tester_)}); }

} // namespace ebbtide::transform
