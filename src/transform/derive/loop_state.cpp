#include "transform/derive/loop_state.h"

#include "analysis/calls.h"
#include "analysis/regions.h"
#include "ir/runtime.h"
#include "ir/walk.h"
#include "transform/derive/hidden_globals.h"
#include "transform/derive/replay.h"
#include "transform/derive/time_loops.h"

#include <algorithm>

namespace ebbtide::transform {
using namespace ir;
namespace {

bool is_record(const Var& var) { return var->object && !var->object->fields.empty(); }

/// The storage of the handle that is the variable's own, rather than its owner's.
Storage own_storage(const Var& var) { return var->field ? var->field->storage : var->storage; }

class StateFinder {
public:
    StateFinder(const ReversedRoutine& routine, const Availability& available, const Stmt& loop,
                const Block& again, const VarSet& live_out, Var handle)
        : routine_(routine), program_(routine.derivation.program), language_(routine.original.language),
          available_(available), loop_(loop), again_(again), handle_(std::move(handle)),
          storage_(routine, available, loop), analysis_(Replays::of(routine.derivation).effects_of(again)),
          effects_(analysis_.of(again)), live_(again, analysis_, live_out),
          read_by_original_(loop.body, routine.derivation.effects, {}) {
        named_ = live_out;
        for (const VarSet* more : {&effects_.reads, &effects_.writes, &effects_.rebinds})
            named_.insert(more->begin(), more->end());
    }

    LoopState run() {
        state_.tape = temporary("state", Type::Tape);
        require_plain_handles(again_);
        for (const Var& var : routine_.derivation.effects.of(loop_.body).rebinds) add_holding(var);
        for (const Var& var : named_) {
            if (var->scope == Scope::Constant || var->type == Type::Tape || var == handle_ ||
                var == loop_.index)
                continue;
            if (routine_.shadows.holds_derivative(var))
                add_shadow(var);
            else if (is_restorable(var) && !is_array(var))
                add_scalar(var);
            else
                add_storage(var);
        }
        return std::move(state_);
    }

private:
    [[noreturn]] void refuse(const Var& var, const std::string& cause, const std::string& remedy) const {
        throw Refusal(loop_.position, "'" + var->name + "' " + cause, remedy);
    }

    [[noreturn]] void refuse_gone(const Var& var) const {
        throw LostStorage(loop_.position,
                          "the storage of '" + var->name + "' is gone before the reverse sweep",
                          "let the caller of the head allocate and free it");
    }

    bool is_lost_parameter(const Var& var) const {
        return routine_.lost != nullptr && var->scope == Scope::Parameter &&
               routine_.lost->bounds.contains(var);
    }

    bool is_set_by_owner(const Var& var) const {
        return var->owner && (effects_.rebinds.contains(var->owner) || is_set_by_owner(var->owner));
    }

    static bool has_rows(const Var& var) { return !(var->field ? var->field : var)->links.empty(); }

    bool may_set_row(const Stmt& stmt, const Var& table) const {
        const auto sets_row = [&](const Stmt& part) {
            if (!part.target || part.target->op != Op::Address || part.target->type != table->type)
                return false;
            const Var& var = part.target->var;
            return has_rows(var) &&
                   part.target->operands.size() > (var->owner ? var->owner->shape.size() : 0);
        };
        if (!has_rows(table)) return false;
        if (!analysis::calls_routine(stmt)) return stmt.kind == Kind::Opaque || sets_row(stmt);
        return std::ranges::any_of(analysis::callees_first(program_, stmt.callee),
                                   [&](const std::string& key) {
                                       const Routine& callee = program_.routines.at(key);
                                       return !analysis::has_body(callee) || any_stmt(callee.body, sets_row);
                                   });
    }

    /// A C array of pointers that the steps rotate, as in `double *u[3]`.
    bool is_ring(const Var& var) const {
        return language_ == Language::C && has_fixed_table(var) && effects_.rebinds.contains(var) &&
               !storage_.is_allocated_by_step(var) && !is_set_by_owner(var);
    }

    /// A handle is saved by its name, which must stand for the same one all through a step.
    void require_plain_handles(const Block& code) const {
        for_each_stmt(code, [&](const Stmt& stmt) {
            if (stmt.kind == Kind::Assign || is_loop(stmt) || stmt.kind == Kind::If) return;
            if (stmt.target && (stmt.target->op == Op::Address && is_implied(stmt))) return;
            analysis::Effects own;
            analysis_.add_own(stmt, own);
            for (const Var& var : own.rebinds) {
                if (routine_.shadows.holds_derivative(var) ||
                    (var->owner && own.rebinds.contains(var->owner)))
                    continue;
                if (is_ring(var)) continue;
                if ((may_set_row(stmt, var) || is_set_by_owner(var)) && !is_step_local(var))
                    refuse(var, "is reallocated or redirected through another pointer",
                           "do that before the loop");
            }
        });
    }

    bool is_step_local(const Var& var) const {
        const Var& root = root_of(var);
        return root->scope == Scope::Local && storage_.is_allocated_by_step(root) &&
               !storage_.is_left_by_step(root);
    }

    void add_holding(const Var& var) {
        if (!storage_.is_left_by_step(var) || is_set_by_owner(var)) return;
        const bool is_active = routine_.shadows.is_active(var);
        const bool is_pooled = routine_.retained.contains(var);
        if (const Stmt* renewal = storage_.renewal_of(var); renewal != nullptr && (is_active || is_pooled))
            throw Refusal(renewal->position, "each step allocates '" + var->name + "' for the next",
                          "allocate it before the loop, and swap or copy");
        if (!is_pooled && own_storage(var) != Storage::Allocatable)
            refuse(var, "may be allocated by one step for a later one", "allocate it before the loop");
        if (!read_by_original_.handle_live_on_entry(var) && !storage_.is_named_outside(var)) return;
        append(state_.holding, at_home(for_each_handle(var, language_, [&](const Expr& place) {
                   const Expr held = is_active ? routine_.shadows.of(place) : place;
                   if (!is_active && !is_pooled) return Block{};
                   return Block{if_then(is_bound(held->var, held->operands),
                                        {call(Runtime::Hold, {load(handle_), held})})};
               })));
    }

    Block at_home(Block code) const { return run_at_home(program_, routine_.original, std::move(code)); }

    void add(Transfer& group, const Transfer& more) const {
        group.add({at_home(more.push), at_home(more.pop)});
    }

    void add_scalar(const Var& var) {
        if (!live_.live_on_entry(var)) return;
        state_.carried.insert(var);
        if (effects_.writes.contains(var))
            state_.checkpoint.handles.add({{push(state_.tape, load(var))}, {pop(state_.tape, load(var))}});
    }

    /// The forward sweep only points shadows at their storage, and the reverse sweep undoes that.
    void add_shadow(const Var& var) {
        const bool is_live = is_handle(var) ? live_.handle_live_on_entry(var) : live_.live_on_entry(var);
        if (is_live || !is_handle(var)) state_.carried.insert(var);
        if (!effects_.rebinds.contains(var) || (!is_live && var->links.empty() && var->scope == Scope::Local))
            return;
        const Var original = routine_.shadows.original_of(var);
        if (original && is_ring(original)) {
            const auto shadow = [&](const Expr& place) { return routine_.shadows.of(place); };
            return add(state_.checkpoint.handles, transfer_rows(state_.tape, original, shadow));
        }
        const bool is_whole = !original || is_set_by_owner(original) || is_step_local(original) ||
                              (var->links.empty() || !original->owner);
        if (is_whole && (!original || !routine_.shadows.plan().boxed.contains(original))) {
            if (is_handle(var)) state_.checkpoint.handles.add(transfer_handles(state_.tape, var, language_));
            return;
        }
        add(state_.checkpoint.handles,
            transfer_handles(state_.tape, original, language_,
                             [&](const Expr& place) { return routine_.shadows.of(place); }));
    }

    bool is_foreign(const Var& var) const {
        const Var& root = root_of(var);
        if (root->scope != Scope::Global || !root->host.empty()) return false;
        return (language_ == Language::Fortran) != (!root->container.empty() || root->common);
    }

    void add_storage(const Var& var) {
        const bool is_rebound = effects_.rebinds.contains(var) && !is_set_by_owner(var);
        const bool by_value =
            own_storage(var) == Storage::Allocatable && (is_rebound || !storage_.survives(var));
        if (is_step_local(var) && !live_.handle_live_on_entry(root_of(var)) && is_restorable(var)) return;
        if (var->owner && is_step_local(var)) return;
        if (by_value) return add_allocatable(var, is_rebound);

        const bool is_reached = !is_handle(var) || live_.handle_live_on_entry(var);
        if (own_storage(var) == Storage::Pointer && !is_set_by_owner(var))
            add_pointer(var, is_rebound, is_reached);
        if (is_ring(var)) add_ring(var);
        if (!is_reached) return;
        state_.carried.insert(var);
        if (!storage_.survives(var) && !is_scratch_record(var)) refuse_gone(var);
        if (is_handle(var) && var->alias_class != 0 && storage_.is_on_stack(var)) refuse_gone(var);
        // A pointer that is only saved to be put back may dangle.
        if (!is_handle(var) || read_by_original_.handle_live_on_entry(var)) add_contents(var);
    }

    bool is_scratch_record(const Var& var) const {
        return var->scope == Scope::Local && !is_handle(var) && var->links.empty();
    }

    void add_pointer(const Var& var, bool is_rebound, bool is_live) {
        const bool moves_later = !is_restorable(var) && !available_.keeps_bounds(var, loop_);
        if (!is_rebound && !moves_later) return;
        if (is_lost_parameter(var)) refuse_gone(var);
        const Transfer handles = transfer_handles(state_.tape, var, language_);
        if (is_rebound && (is_live || !var->links.empty())) add(state_.checkpoint.handles, handles);
        if (is_restorable(var)) return;
        state_.carried.insert(var);
        if (is_live || !var->links.empty()) add(state_.fixed.handles, handles);
        if (root_of(var)->scope != Scope::Local || var->owner) {
            require_sole_use(var);
            add(state_.present.handles, handles);
        }
    }

    void add_ring(const Var& var) {
        require_sole_use(var);
        const Transfer rows = transfer_rows(state_.tape, var, [](const Expr& place) { return place; });
        add(state_.checkpoint.handles, rows);
        add(state_.present.handles, rows);
    }

    void add_allocatable(const Var& var, bool is_rebound) {
        if (var->owner && !storage_.survives(var->owner) && !is_scratch_record(var->owner)) refuse_gone(var);
        if (is_lost_parameter(var)) refuse_gone(var);
        const auto points_at_it = [&](const Var& other) {
            return may_alias(other, var) && own_storage(other) == Storage::Pointer &&
                   live_.handle_live_on_entry(other);
        };
        if (var->object || !can_transfer(var, language_) || std::ranges::any_of(named_, points_at_it)) {
            if (!is_rebound) refuse_gone(var);
            refuse(var, "is allocated or freed in the loop", "do that before and after it");
        }
        state_.carried.insert(var);
        const Transfer whole = transfer_allocation(state_.tape, var, language_);
        const bool changes = is_rebound || has_alias_in(effects_.writes, var);

        if (changes) add(state_.checkpoint.contents, whole);
        if (!changes) add(state_.fixed.handles, whole);
        if (storage_.is_private(var)) return;
        require_sole_use(var);
        add(state_.present.handles, whole);
    }

    void require_sole_use(const Var& var) const {
        if (routine_.is_concurrent)
            refuse(var, "may be in use by other threads", "copy it to a local array before the loop");
        if (is_foreign(var)) refuse(var, "belongs to code in another language", "pass it as an argument");
    }

    /// The routine never assigns these, whatever is assumed of the routines without source that it calls.
    bool is_own_extent(const Var& var) const {
        const auto reads_it = [&](const Dimension& range) {
            return variables_of(range.lower).contains(var) || variables_of(range.upper).contains(var);
        };
        return Replays::of(routine_.derivation).is_declared_extent(var) &&
               std::ranges::any_of(variables_of(routine_.original), [&](const Var& array) {
                   return !is_handle(array) && std::ranges::any_of(array->shape, reads_it);
               });
    }

    void add_contents(const Var& var) {
        const bool is_written = has_alias_in(effects_.writes, var);
        const bool is_live = live_.live_on_entry(var);
        const bool changes_later = available_.changes_after(var, loop_);
        if (!is_written && (!is_live || !changes_later || is_record(var))) return;
        if (is_own_extent(var)) return;
        // A member that is assigned is saved alone.
        if (is_record(var) && !effects_.writes.contains(var)) return;
        const bool is_visible = !storage_.is_private(var);
        if (!is_live && !is_visible) return;
        if (is_visible) require_sole_use(var);
        if (!can_transfer(var, language_))
            refuse(var, "changes, and cannot be copied", "keep it out of what the steps compute");

        const std::optional<Transfer> contents = transfer_of(var, changes_later);
        if (!contents) return add_journal(var, is_written, changes_later);
        const bool varies = is_written && !is_work_array(program_, language_, loop_, var);
        if (is_live && varies) add(state_.checkpoint.contents, *contents);
        if (is_live && !varies && changes_later) add(state_.fixed.contents, *contents);
        if (is_visible) add(state_.present.contents, *contents);
    }

    std::optional<Transfer> transfer_of(const Var& var, bool with_reads) {
        if (has_true_extent(var, language_)) return transfer_elements(state_.tape, {var}, language_);
        if (const auto bounds = storage_.allocated_bounds(var))
            return transfer_elements(state_.tape, {var, *bounds}, language_);
        if (var->alias_class != 0 || is_scattered(var) || var->object || effects_.rebinds.contains(var) ||
            (var->type == Type::Bool && language_ == Language::Fortran))
            return std::nullopt;
        const auto accesses = with_reads ? analysis::Accesses::All : analysis::Accesses::Writes;
        auto region =
            analysis::accessed_region(program_, language_, {loop_}, var, accesses, analysis::Fit::Inside);
        if (!region) return std::nullopt;
        Block finding;
        Dimension& slowest = region->box[0];
        slowest.upper = select(region->nonempty, slowest.upper, ir::add(slowest.lower, -1));
        freeze(region->box, finding);
        append(state_.entry, run_at_home(program_, routine_.original, finding, variables_of(finding)));
        Transfer run = transfer_run(state_.tape, var, region->box);
        const Expr is_reached = apply(Op::LessEqual, {slowest.lower, slowest.upper});
        return Transfer{{if_then(is_reached, std::move(run.push))},
                        {if_then(is_reached, std::move(run.pop))}};
    }

    void add_journal(const Var& var, bool is_written, bool changes_later) {
        if (storage_.is_on_stack(var)) refuse_gone(var);
        if (language_ != Language::C) refuse(var, "has an extent that cannot be told", "declare it");
        if (storage_.is_allocated_by_step(var))
            refuse(var, "may change its size in the loop", "give it its full size before the loop");
        if (is_written) state_.journalled_writes.insert(var);
        if (changes_later) state_.journalled_reads.insert(var);
    }

    const ReversedRoutine& routine_;
    Program& program_;
    Language language_;
    const Availability& available_;
    const Stmt& loop_;
    const Block& again_;
    Var handle_;
    LoopStorage storage_;
    const analysis::EffectAnalysis& analysis_;
    analysis::Effects effects_;
    analysis::Liveness live_;
    analysis::Liveness read_by_original_;
    VarSet named_;
    LoopState state_;
};

} // namespace

Transfer StateGroup::whole() const {
    Transfer both = contents;
    both.add(handles);
    return both;
}

LoopState find_loop_state(const ReversedRoutine& routine, const Availability& available, const Stmt& loop,
                          const Block& again, const VarSet& live_out, const Var& handle) {
    return StateFinder(routine, available, loop, again, live_out, handle).run();
}

} // namespace ebbtide::transform
