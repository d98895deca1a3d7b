#include "transform/jacobian/needs.h"

#include "analysis/calls.h"
#include "analysis/effects.h"
#include "ir/build.h"
#include "ir/members.h"
#include "ir/quotes.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/derive.h"
#include "transform/jacobian/derivative_variables.h"
#include "transform/jacobian/services.h"
#include "transform/jacobian/side_effects.h"
#include "transform/jacobian/storage_groups.h"
#include "transform/prepare/remove_jumps.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

namespace ebbtide::transform::sparse {
using namespace ir;
namespace {

/// Keys of the values and the handles that may still be read.
using Live = std::set<std::int64_t>;

std::int64_t handle_key(const Var& var) { return 4 * std::int64_t{var->id} + 2; }
bool is_address(const Expr& expr) { return expr && expr->op == Op::Address; }
bool is_record(const Var& var) { return var->object && !var->object->fields.empty(); }
bool is_plain_scalar(const Var& var) { return !is_array(var) && var->alias_class == 0; }

bool is_journal(Runtime service) {
    return service == Runtime::OpenJournal || service == Runtime::Touch || service == Runtime::CloseJournal;
}

/// What the needed statements of some code do.
struct Found {
    bool any = false;
    bool is_fragile = false;
    std::map<std::int64_t, Var> changed; ///< By key; no elements of derivatives.

    void add(Found more) {
        any |= more.any;
        is_fragile |= more.is_fragile;
        changed.merge(more.changed);
    }
    bool changes_any(const Live& live) const {
        return std::ranges::any_of(changed, [&](const auto& entry) { return live.contains(entry.first); });
    }
};

class NeedFinder {
public:
    NeedFinder(const Program& program, Goal goal, Forks& forks, const std::set<std::string>& whole)
        : program_(program), effects_(program), groups_(program), goal_(goal), forks_(forks), whole_(whole),
          keeps_messages_(goal != Goal::Notes) {}

    Needs run(const std::string& head) {
        for (const Var& parameter : program_.routines.at(head).parameters) {
            if (is_derivative(parameter) && goal_ != Goal::Notes)
                needs_.routines[head].on_return.insert(parameter);
        }
        needs_.routines[head];
        const std::vector<std::string> order = analysis::callees_first(program_, head);
        do {
            changed_ = false;
            for (const std::string& key : order | std::views::reverse)
                if (needs_.routines.contains(key)) flow_routine(key);
        } while (changed_);
        if (!errors_.empty()) throw Refusal(std::move(errors_));
        return std::move(needs_);
    }

private:
    void raise(bool& flag, bool value = true) {
        changed_ |= value && !flag;
        flag |= value;
    }
    void insert(VarSet& variables, const Var& var) { changed_ |= variables.insert(var).second; }
    bool is_needed(const Stmt& stmt) const { return needs_.statements.contains(&stmt); }

    /// Whether it is needed, now or for an earlier reason.
    bool need_if(const Stmt& stmt, bool has_reason) {
        if (has_reason) changed_ |= needs_.statements.insert(&stmt).second;
        return is_needed(stmt);
    }

    void flow_routine(const std::string& key) {
        const Routine& routine = program_.routines.at(key);
        routine_ = &needs_.routines.at(key);
        live_.clear();
        for (const Var& var : routine_->on_return) live_.insert(storage_key(var));
        if (routine.result && routine_->on_return.contains(routine.result)) name(routine.result);
        jumps_[{Kind::Return, 0}] = {nullptr, live_};
        raise(routine_->is_fragile, flow(routine.body).is_fragile);
        for (const Var& var : routine.parameters) {
            const bool is_read = live_.contains(storage_key(var));
            if (is_read) insert(routine_->on_entry, var);
            if (is_read || routine_->on_return.contains(var)) name(var);
        }
        for (const Var& var : effects_.of_routine(key).reads)
            if (var->scope == Scope::Global && live_.contains(storage_key(var)))
                insert(routine_->on_entry, var);
    }

    /// Its place is needed, though perhaps not its values.
    void name(const Var& var) {
        insert(routine_->named, var);
        changed_ |= groups_.need(var);
        if (is_handle(var) || !var->links.empty()) live_.insert(handle_key(var));
        for (const auto& [lower, upper] : var->shape)
            for (const Expr& bound : {lower, upper})
                if (bound && bound->var != var) use(bound);
        if (var->owner) name(var->owner);
    }

    void read(const Var& var) {
        reads_reals_ |= is_real(var->type) && !is_derivative(var) && var->scope != Scope::Constant;
        for (Var part = var; part; part = part->owner) live_.insert(storage_key(part));
    }

    void use_place(const Expr& place) {
        if (place->var) name(place->var);
        for (const Expr& operand : place->operands) use(operand);
    }

    void use(const Expr& expr) {
        if (!expr) return;
        use_place(expr);
        if (expr->op == Op::Load || expr->op == Op::Address) read(expr->var);
    }

    void use_for(const Var& receiver, const Expr& value) {
        if (goal_ != Goal::Sets || !is_derivative(receiver)) return use(value);
        for (const Expr& source : derivatives_in(value)) use(source);
    }

    void use(const Outcomes& outcomes) {
        use(outcomes.may_hold);
        use(outcomes.may_fail);
    }

    Found flow(std::span<const Stmt> block) {
        const bool is_fatal = !block.empty() && is_stop(program_, block.back());
        Found found;
        for (const Stmt& stmt : block | std::views::reverse) {
            if (stmt.kind == Kind::If)
                found.add(flow_branch(stmt));
            else if (is_loop(stmt) || stmt.kind == Kind::Labelled)
                found.add(flow_loop(stmt));
            else if (is_jump(stmt))
                found.add(flow_jump(stmt));
            else
                found.add(flow_simple(stmt, is_fatal));
        }
        return found;
    }

    Fork* fork_at(const Stmt& stmt) {
        const auto found = forks_.find(stmt.label);
        return found == forks_.end() ? nullptr : &found->second;
    }

    void follow_data(const Stmt& stmt) {
        forks_.erase(stmt.label);
        changed_ = true;
    }

    /// Whether the test reads reals.
    bool use_tests(const std::function<void()>& uses) {
        reads_reals_ = false;
        uses();
        return reads_reals_;
    }

    Found flow_branch(const Stmt& branch) {
        const Live after = live_;
        Found found = flow(branch.body);
        Live first = std::exchange(live_, after);
        Found second = flow(branch.otherwise);
        Fork* fork = fork_at(branch);
        bool can_fork = true;
        for (const auto& [key, var] : found.changed) {
            if (fork == nullptr || !live_.contains(key)) continue;
            can_fork &= is_plain_scalar(var) && !var->object;
            fork->carried.insert(var);
        }
        found.add(std::move(second));
        live_.merge(first);
        if (!need_if(branch, found.any)) return found;
        if (fork != nullptr && (!can_fork || found.is_fragile || found.changes_any(after)))
            follow_data(branch);
        found.is_fragile |= use_tests([&] { fork_at(branch) ? use(fork->test) : use(branch.value); });
        return found;
    }

    Found flow_jump(const Stmt& jump) {
        const auto& [construct, live] = jumps_.at({jump.kind, jump.kind == Kind::Return ? 0 : jump.label});
        if (!need_if(jump, construct == nullptr || is_needed(*construct))) return {};
        live_ = live;
        return {true, true};
    }

    Found flow_loop(const Stmt& loop) {
        const Live after = live_;
        Live& top = tops_[&loop];
        top.insert(after.begin(), after.end());
        const std::size_t known = top.size();
        jumps_[{Kind::Exit, loop.label}] = {&loop, after};
        jumps_[{Kind::Cycle, loop.label}] = {&loop, top};
        Fork* fork = fork_at(loop);
        live_ = top;
        Found found = flow_round(loop, fork);
        if (loop.index) found.changed.emplace(storage_key(loop.index), loop.index);
        if (!need_if(loop, found.any || found.changes_any(after))) {
            live_ = after;
            return {};
        }
        found.any = true;
        found.is_fragile |= use_tests([&] { fork != nullptr ? use(fork->test) : use(loop.value); });
        if (fork != nullptr) {
            for (const auto& [key, var] : found.changed)
                if (live_.contains(key)) fork->carried.insert(var);
            if (found.is_fragile || found.changes_any(after)) follow_data(loop);
        }
        if (loop.index && is_plain_scalar(loop.index)) live_.erase(storage_key(loop.index));
        if (is_loop(loop)) {
            top.merge(live_);
            changed_ |= top.size() != known;
            live_ = top;
        }
        if (loop.index) name(loop.index);
        if (loop.index && is_plain_scalar(loop.index)) live_.erase(storage_key(loop.index));
        found.is_fragile |= use_tests([&] {
            for (const Expr& bound : {loop.first, loop.last, loop.step, loop.parallel.threads_if}) use(bound);
        });
        return found;
    }

    /// A loop's own exit does not keep an enclosing branch from being a fork.
    Found flow_round(const Stmt& loop, const Fork* fork) {
        const Expr exit = is_loop(loop) ? trailing_exit_test(loop) : nullptr;
        if (!exit) return flow(loop.body);
        Found found;
        if (is_needed(loop)) {
            need_if(loop.body.back(), true);
            need_if(loop.body.back().body[0], true);
            forks_.erase(loop.body.back().label);
            found.is_fragile = use_tests([&] { fork != nullptr ? use(fork->exit) : use(exit); });
        }
        found.add(flow(std::span(loop.body).first(loop.body.size() - 1)));
        return found;
    }

    Found flow_simple(const Stmt& stmt, bool is_fatal) {
        reads_reals_ = false;
        const analysis::Effects changes = effects_.changes_of(stmt);
        const Routine* callee = analysis::calls_routine(stmt) ? &program_.routines.at(stmt.callee) : nullptr;
        Found found;
        if (stmt.kind == Kind::Assign)
            flow_assignment(stmt);
        else if (stmt.kind == Kind::Allocate || stmt.kind == Kind::Free || stmt.kind == Kind::Bind)
            found.is_fragile = flow_storage(stmt);
        else if (is_message(program_, stmt))
            found.is_fragile = flow_message(stmt, changes);
        else if (callee != nullptr && looks_into(stmt.callee, is_fatal))
            found.is_fragile = flow_call(stmt, *callee);
        else
            found.is_fragile = flow_whole(stmt, changes, is_fatal);
        if (!is_needed(stmt)) return {};
        found.any = true;
        found.is_fragile |= reads_reals_;
        for (const Var& var : changes.writes)
            if (!is_derivative(var) && stmt.kind != Kind::Free) found.changed.emplace(storage_key(var), var);
        for (const Var& var : changes.rebinds) found.changed.emplace(handle_key(var), var);
        if (stmt.kind == Kind::Free) found.changed.emplace(handle_key(stmt.target->var), stmt.target->var);
        return found;
    }

    bool travels(const Var& var) const { return !is_real(var->type) || is_derivative(var) || values_travel_; }

    void flow_assignment(const Stmt& stmt) {
        const Var& var = stmt.target->var;
        const bool may_be_sent = var->is_asynchronous && keeps_messages_ && travels(var);
        if (!need_if(stmt, may_be_sent || live_.contains(storage_key(var)))) return;
        raise(routine_->is_essential, may_be_sent && var->scope != Scope::Local);
        if (stmt.accumulate)
            read(var);
        else if (is_plain_scalar(var) && !var->object)
            live_.erase(storage_key(var));
        use_place(stmt.target);
        use_for(var, stmt.value);
    }

    /// These return whether the statement is fragile.
    bool flow_storage(const Stmt& stmt) {
        const Var& var = stmt.target->var;
        if (!need_if(stmt, groups_.is_needed(var))) return false;
        use_place(stmt.target);
        const bool is_whole = stmt.target->operands.empty() && !var->owner;
        const bool follows_owner =
            stmt.kind == Kind::Bind && stmt.target->operands.empty() && is_implied(stmt);
        if ((stmt.kind != Kind::Free && is_whole) || follows_owner) live_.erase(handle_key(var));
        if (stmt.kind == Kind::Allocate && is_whole && var->alias_class == 0) live_.erase(storage_key(var));
        if (stmt.value) use_place(stmt.value);
        for (const auto& [lower, upper] : stmt.bounds) use(Outcomes{lower, upper});
        const bool is_shared = root_of(var)->scope != Scope::Local;
        raise(routine_->is_essential, is_shared);
        return is_shared;
    }

    bool flow_message(const Stmt& call, const analysis::Effects& changes) {
        for (const Var& var : changes.writes) {
            if (!live_.contains(storage_key(var)) || is_record(var)) continue;
            raise(keeps_messages_);
            raise(values_travel_, !travels(var));
        }
        if (!need_if(call, keeps_messages_)) return false;
        raise(routine_->is_essential);
        changed_ |= needs_.whole_calls.insert(&call).second;
        for_each_expr(call, [&](const Expr& argument) {
            is_address(argument) && !travels(argument->var) ? use_place(argument) : use(argument);
        });
        return true;
    }

    /// The values of a routine without side effects are best computed by the user's own.
    bool looks_into(const std::string& key, bool is_fatal) const {
        const Routine& callee = program_.routines.at(key);
        if (!analysis::has_body(callee) || whole_.contains(key)) return false;
        return callee.origin == Origin::Generated ||
               (!is_fatal && (goal_ != Goal::Derivatives || effects_.of_routine(key).observable));
    }

    bool flow_call(const Stmt& call, const Routine& callee) {
        changed_ |= !needs_.routines.contains(call.callee);
        RoutineNeeds& inner = needs_.routines[call.callee];
        const analysis::Effects& summary = effects_.of_routine(call.callee);
        const std::size_t count = std::min(call.arguments.size(), callee.parameters.size());
        bool is_wanted = inner.is_essential;
        const auto want = [&](const Var& ours, const Var& theirs) {
            const bool is_handed_back = theirs == callee.result && is_array(ours) && groups_.is_needed(ours);
            if (!live_.contains(storage_key(ours)) && !is_handed_back) return;
            is_wanted = true;
            insert(inner.on_return, theirs);
        };
        for (std::size_t k = 0; k < count; ++k)
            if (is_address(call.arguments[k]) && summary.writes.contains(callee.parameters[k]))
                want(call.arguments[k]->var, callee.parameters[k]);
        for (const Var& var : summary.writes)
            if (var->scope == Scope::Global) want(var, var);
        if (call.target && callee.result) want(call.target->var, callee.result);
        if (!need_if(call, is_wanted)) return false;

        raise(routine_->is_essential, inner.is_essential);
        if (call.target && inner.on_return.contains(callee.result)) {
            if (is_plain_scalar(call.target->var)) live_.erase(storage_key(call.target->var));
            use_place(call.target);
        }
        for (std::size_t k = 0; k < count; ++k)
            if (is_address(call.arguments[k]) && is_plain_scalar(call.arguments[k]->var) &&
                inner.on_return.contains(callee.parameters[k]))
                live_.erase(storage_key(call.arguments[k]->var));
        for (std::size_t k = 0; k < call.arguments.size(); ++k) {
            const Expr& argument = call.arguments[k];
            if (k >= count)
                use(argument);
            else if (argument && inner.on_entry.contains(callee.parameters[k]))
                is_address(argument) ? use(argument) : use_for(callee.parameters[k], argument);
            else if (argument && inner.named.contains(callee.parameters[k]))
                is_address(argument) ? use_place(argument)
                                     : use(argument->type == Type::Object ? argument : nullptr);
        }
        for (const Var& var : inner.on_entry)
            if (var->scope == Scope::Global) read(var);
        return inner.is_fragile;
    }

    bool is_essential(const Stmt& stmt) const {
        if (stmt.kind == Kind::Opaque) return stmt.snippet->text.find("_scope()") != std::string::npos;
        if (stmt.runtime != Runtime::None) return !is_journal(stmt.runtime);
        return stmt.kind != Kind::Call || is_service(stmt, Service::Note);
    }

    bool flow_whole(const Stmt& stmt, const analysis::Effects& changes, bool is_fatal) {
        const bool is_kept = is_fatal || is_essential(stmt);
        Var wanted;
        for (const Var& var : changes.writes)
            if (live_.contains(storage_key(var)) && !is_record(var) && sets(stmt, var)) wanted = var;
        for (const Var& var : changes.rebinds)
            if (groups_.is_needed(var) && !is_record(var)) wanted = var;
        const bool is_new = !is_needed(stmt);
        if (is_journal(stmt.runtime) || !need_if(stmt, is_kept || wanted)) return false;
        needs_.whole_calls.insert(&stmt);
        raise(routine_->is_essential, is_kept);
        const bool is_unseen =
            !whole_.contains(stmt.callee) &&
            (stmt.kind == Kind::Opaque ||
             (analysis::calls_routine(stmt) && !analysis::has_body(program_.routines.at(stmt.callee))));
        if (is_new && !is_kept && is_unseen && !is_repeatable(program_, stmt))
            errors_.push_back(
                {stmt.position,
                 "this statement may set " + in_quotes(wanted->name) +
                     ", which the Jacobian needs for each colour, and its side effects must "
                     "not be repeated",
                 "do input before the head is called. If it calls a routine, add its file to "
                 "the command, or declare the arguments that it only reads intent(in) or const"});
        for_each_expr(stmt, [&](const Expr& expr) { &expr == &stmt.target ? use_place(expr) : use(expr); });
        for (const Var& var : stmt.written) name(var);
        if (stmt.tape) name(stmt.tape);
        if (analysis::calls_routine(stmt) && !is_fatal)
            for (const Var& var : effects_.of_routine(stmt.callee).reads) {
                if (var->scope != Scope::Global) continue;
                read(var);
                changed_ |= groups_.need(var);
            }
        return !is_service(stmt, Service::Note);
    }

    /// A routine without source that the user calls passive is taken to set only what it is given.
    bool sets(const Stmt& stmt, const Var& var) {
        if (!analysis::calls_routine(stmt) || var->scope != Scope::Global) return true;
        const Routine& callee = program_.routines.at(stmt.callee);
        if (callee.origin != Origin::External || !callee.is_passive || variables_of(stmt).contains(var))
            return true;
        if (!is_needed(stmt))
            add_warning(needs_.warnings,
                        {stmt.position,
                         in_quotes(callee.name) + " is taken to set no global that the Jacobian reads",
                         "if it does, add its file to the command"});
        return false;
    }

    const Program& program_;
    const analysis::EffectAnalysis effects_;
    StorageGroups groups_;
    Goal goal_;
    Forks& forks_;
    const std::set<std::string>& whole_;
    Needs needs_;
    std::vector<Diagnostic> errors_;
    bool changed_ = false;
    /// Sends and receives match, so all are kept or none, and likewise the reals in them.
    bool keeps_messages_, values_travel_ = false;

    RoutineNeeds* routine_ = nullptr;
    Live live_;
    bool reads_reals_ = false;
    std::map<const Stmt*, Live> tops_; ///< What is live between the rounds of each loop.
    std::map<std::pair<Kind, int>, std::pair<const Stmt*, Live>> jumps_;
};

} // namespace

Needs find_needs(const Program& program, const std::string& head, Goal goal, Forks& forks,
                 const std::set<std::string>& whole) {
    return NeedFinder(program, goal, forks, whole).run(head);
}

} // namespace ebbtide::transform::sparse
