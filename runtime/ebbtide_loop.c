/* Time loops: measures each step, and carries out what the schedule decides. */
#include "ebbtide_loop.h"

#include <stdio.h>
#include <string.h>

enum { USUAL_CHUNK = 4 << 20, SMALLEST_SHARED_CHUNK = 64 << 10 };

static _Thread_local ebbtide_loop_report last_report;

static int64_t measure_run(const Loop* loop, const ebbtide_tape* tape) {
    return loop->run->bytes - ebbtide_tape_slack(tape) - loop->origin;
}

static void finish(Scope* scope) {
    Loop* loop = (Loop*)scope;
    ebbtide_close_disk(&loop->disk);
    ebbtide_leave_ledger(loop);
}

static Loop* enclosing_loop(void) {
    Scope* scope = ebbtide_scope;
    while (scope && scope->finish != finish) scope = ebbtide_scope_of(scope);
    return (Loop*)scope;
}

/* What the run's scope holds stays, and a new run starts here. */
static void start_run(Loop* loop, ebbtide_tape* tape) {
    ebbtide_settle_tape(tape);
    if (loop->run->blocks && !loop->stored) loop->stored = ebbtide_new_scope(&loop->kept, sizeof(Scope));
    ebbtide_move_blocks(loop->run, loop->stored);
    loop->mark = *tape;
    loop->origin = -ebbtide_tape_slack(tape);
    loop->plan.run_start = loop->plan.step;
    loop->plan.run_bytes = 0;
}

int64_t ebbtide_described_open_loop(ebbtide_tape* tape, int64_t steps, int64_t memory,
                                    const Descriptor* where, int32_t keeps_present) {
    if (ebbtide_storing_all) return 0;
    Loop* outer = enclosing_loop();
    const int64_t step_so_far = outer ? measure_run(outer, tape) - outer->plan.run_bytes : 0;
    Loop* loop = ebbtide_new_scope(ebbtide_scope, sizeof *loop + where->length + 1);
    memset((char*)loop + sizeof(Scope), 0, sizeof *loop - sizeof(Scope));
    memcpy(loop->where, where->address, where->length);
    loop->where[where->length] = '\0';
    loop->kept.finish = finish;
    loop->run = ebbtide_new_scope(&loop->kept, sizeof(Scope));
    loop->outer = outer;
    loop->keeps_present = keeps_present != 0;
    loop->chunk_bytes = USUAL_CHUNK;
    loop->reversible = EBBTIDE_NEVER;
    loop->plan.end = steps < 0 ? -1 : steps;
    loop->plan.longest_run = EBBTIDE_NEVER;
    start_run(loop, tape);
    ebbtide_join_ledger(loop, memory, step_so_far);
    ebbtide_scope = loop->run;
    return (intptr_t)loop;
}

int64_t ebbtide_open_loop(ebbtide_tape* tape, int64_t steps, int64_t memory, const char* where,
                          int32_t keeps_present) {
    return ebbtide_described_open_loop(tape, steps, memory, &(Descriptor){where, strlen(where)},
                                       keeps_present);
}

void ebbtide_limit_checkpoints(int64_t handle, int64_t count) {
    Loop* loop = ebbtide_from_handle(handle);
    if (!loop) return;
    loop->most_checkpoints = ebbtide_max(1, ebbtide_min(count, 1 << 20));
    loop->keeps_no_step = count == 0;
    loop->plan.longest_run = 1;
    loop->plan.is_eager = true;
    loop->plan.is_strict = false;
}

static void note_step(Loop* loop, int64_t run_bytes) {
    Plan* plan = &loop->plan;
    plan->largest_step = ebbtide_max(plan->largest_step, run_bytes - plan->run_bytes);
    plan->run_bytes = run_bytes;
}

static void note_peak(Loop* loop) {
    ebbtide_account(loop);
    loop->report.peak_bytes = ebbtide_max(loop->report.peak_bytes, loop->others + loop->held);
}

void ebbtide_drop_checkpoints_from(Loop* loop, int64_t step) {
    Plan* plan = &loop->plan;
    while (plan->count > 0 && plan->places[plan->count - 1].step >= step)
        ebbtide_drop_checkpoint(loop, plan->count - 1);
}

void ebbtide_make_permanent(Loop* loop, ebbtide_tape* tape) {
    Plan* plan = &loop->plan;
    ebbtide_drop_checkpoints_from(loop, 0);
    ebbtide_clear_log(&loop->log);
    ebbtide_forget_first_values(&loop->regions);
    loop->regions.first_bytes = 0;
    plan->fixed += plan->run_bytes;
    loop->swept_bytes += plan->run_bytes;
    loop->base = plan->step;
    start_run(loop, tape);
}

/* Brings the plan's sizes up to date, between two steps. */
static void take_stock(Loop* loop, ebbtide_tape* tape) {
    Plan* plan = &loop->plan;
    loop->passing_bytes = ebbtide_max(loop->passing_bytes, loop->run->peak - loop->run->bytes);
    ebbtide_close_tape(&loop->loaded);
    if (loop->phase == SWEEPING) {
        /* A team deals with that when it meets. */
        if (loop->is_held && (!loop->team.is_shared || loop->team.is_alone)) {
            ebbtide_make_permanent(loop, tape);
            loop->first_state = 0;
            plan->must_store = false;
            /* While every step allocates, a checkpoint would be wasted. */
            plan->is_eager = loop->budget.kind != BUDGET_DEFAULT && loop->holds++ == 0;
        } else if (loop->holds > 0 && loop->first_state == 0) {
            plan->is_eager = loop->budget.kind != BUDGET_DEFAULT;
        }
        const int64_t steps = ebbtide_max(1, plan->step - loop->base);
        if (plan->step > loop->base)
            plan->mean_step = (double)(loop->swept_bytes - plan->fixed + plan->run_bytes) / (double)steps;
        plan->expected =
            loop->log.bytes / steps * (plan->end < 0 ? 1 : ebbtide_min(plan->end - plan->step, INT32_MAX));
    }
    if (loop->first_state > 0) {
        const int64_t state = ebbtide_checkpoint_bytes(loop->pushed_state + loop->regions.overwritten.bytes);
        if (state != plan->state_bytes) plan->disk_slots = ebbtide_disk_slots(&loop->disk, state);
        plan->state_bytes = state;
        plan->upkeep = loop->log.bytes + ebbtide_regions_upkeep(&loop->regions) +
                       (loop->keeps_present ? loop->pushed_state : 0);
        if (loop->team.is_shared && !loop->outer && loop->phase == SWEEPING)
            loop->team.choice_bytes = ebbtide_team->choice_bytes() - loop->team.choices_before;
        plan->upkeep += loop->team.choice_bytes;
    }
    ebbtide_claim(loop, ebbtide_wanted_bytes(plan));
    /* Working arrays come and go within a step, and are to be reused too. */
    if (!loop->outer && loop->budget.kind != BUDGET_LEAST && loop->most_checkpoints == 0)
        loop->kept.ceiling = ebbtide_max(1, plan->limit) + 2 * loop->passing_bytes;
    note_peak(loop);
}

void ebbtide_discard_run(Loop* loop, ebbtide_tape* tape) {
    Plan* plan = &loop->plan;
    if (!plan->has_discarded) {
        /* Checkpoints in blocks of the size that steps use can take turns with them, and touch no new page.
         */
        const size_t block = ebbtide_largest_block(loop->run);
        if (block >= SMALLEST_SHARED_CHUNK) loop->chunk_bytes = block;
    }
    if (loop->phase == SWEEPING) loop->swept_bytes += plan->run_bytes;
    *tape = loop->mark;
    ebbtide_empty_scope(loop->run, NULL);
    plan->has_discarded = true;
    plan->run_start = plan->step;
    plan->run_bytes = 0;
}

/* Returns whether a checkpoint is due. */
static bool follow_schedule(Loop* loop, ebbtide_tape* tape) {
    Plan* plan = &loop->plan;
    while (true) {
        const Decision decision = ebbtide_decide(plan);
        switch (decision.action) {
        case RUN:
            loop->until = decision.until;
            loop->ceiling = decision.ceiling;
            return false;
        case DISCARD: ebbtide_discard_run(loop, tape); break;
        case DROP: ebbtide_drop_checkpoint(loop, decision.index); break;
        case SPILL: ebbtide_spill_checkpoint(loop, decision.index); break;
        case SAVE: return true;
        }
    }
}

static void prepare_checkpoint(Loop* loop, ebbtide_tape* tape) {
    Plan* plan = &loop->plan;
    if (plan->count == 0) ebbtide_make_permanent(loop, tape);
    /* The first is only measured if it cannot fit, since storing every step may. */
    const bool may_skip = plan->count == 0 && plan->is_strict;
    ebbtide_packing =
        (Packing){loop->chunk_bytes, may_skip ? loop->budget.bytes - plan->fixed : EBBTIDE_NEVER, 0};
    ebbtide_scope = &loop->kept;
    plan->is_eager = false;
    plan->stop = -1;
    loop->until = 0;
}

static __attribute__((noinline)) int32_t decide_step(Loop* loop, ebbtide_tape* tape, int64_t run_bytes) {
    Plan* plan = &loop->plan;
    note_step(loop, run_bytes);
    take_stock(loop, tape);
    bool saves = false;
    if (loop->team.is_shared) {
        saves = ebbtide_follow_team(loop, tape);
    } else if (loop->is_doomed && loop->first_state > 0) {
        /* Nothing will be reversed; the steps run to be measured. */
        if (plan->step > plan->run_start) ebbtide_discard_run(loop, tape);
        loop->until = EBBTIDE_NEVER;
        loop->ceiling = 0;
    } else {
        saves = follow_schedule(loop, tape);
    }
    if (loop->is_held) loop->until = 0;
    loop->is_held = false;
    if (saves) prepare_checkpoint(loop, tape);
    loop->run->peak = loop->run->bytes;
    loop->step_clock = loop->run->clock;
    plan->step++;
    return saves;
}

int32_t ebbtide_begin_step(int64_t handle, ebbtide_tape* tape) {
    Loop* loop = ebbtide_from_handle(handle);
    if (!loop) return 0;
    Plan* plan = &loop->plan;
    const int64_t run_bytes = measure_run(loop, tape);
    if (plan->step >= loop->until || run_bytes > loop->ceiling ||
        run_bytes - plan->run_bytes > plan->largest_step)
        return decide_step(loop, tape, run_bytes);
    plan->run_bytes = run_bytes;
    loop->step_clock = loop->run->clock;
    plan->step++;
    return 0;
}

void ebbtide_keep_checkpoint(int64_t handle, ebbtide_tape* state) {
    Loop* loop = ebbtide_from_handle(handle);
    ebbtide_push_checkpoint(loop, state);
    ebbtide_packing = (Packing){0};
    ebbtide_scope = loop->run;
}

static _Noreturn void refuse_to_hold(const Loop* loop) {
    const Plan* plan = &loop->plan;
    const double so_far = (double)(loop->swept_bytes + plan->run_bytes + plan->largest_step);
    const double steps = (double)ebbtide_max(plan->end, plan->step);
    const int64_t beside = loop->others + plan->upkeep + plan->state_bytes;
    ebbtide_fail("%s: step %lld of this loop allocates storage that outlives it, after earlier steps were "
                 "discarded to save memory; allocate it before the loop, or give a budget that stores every "
                 "step: about %s%s",
                 loop->where, (long long)plan->step,
                 ebbtide_size_text(beside + (int64_t)(1.25 * so_far * steps / (double)plan->step)).text,
                 plan->end < 0 ? " for those so far" : "");
}

void ebbtide_hold(int64_t handle, const void* address) {
    Loop* loop = ebbtide_from_handle(handle);
    if (!loop) return;
    if (loop->phase != SWEEPING || !ebbtide_is_recent(loop->run, loop->step_clock, address)) return;
    if (loop->plan.has_discarded) refuse_to_hold(loop);
    loop->is_held = true;
    loop->until = 0;
}

void ebbtide_described_hold(int64_t handle, const Descriptor* array) { ebbtide_hold(handle, array->address); }

void ebbtide_end_sweep(int64_t handle, ebbtide_tape* tape) {
    Loop* loop = ebbtide_from_handle(handle);
    if (!loop) return;
    Plan* plan = &loop->plan;
    ebbtide_settle_tape(tape);
    note_step(loop, measure_run(loop, tape));
    loop->report.steps = plan->end = plan->step;
    take_stock(loop, tape);
    if (loop->team.is_shared) {
        loop->has_replays = ebbtide_end_team_sweep(loop, tape);
    } else {
        if (loop->keeps_no_step && plan->count > 0) ebbtide_discard_run(loop, tape);
        loop->has_replays = plan->has_discarded || (plan->count > 0 && !ebbtide_should_stay_stored(loop));
    }
    ebbtide_drop_checkpoints_from(loop, loop->has_replays ? ebbtide_max(plan->run_start, loop->base + 1) : 0);
    ebbtide_scope = &loop->kept;
    if (loop->has_replays) {
        ebbtide_save_read(&loop->regions);
        if (loop->team.is_shared) ebbtide_remember_places(loop);
    } else if (!loop->is_doomed) {
        ebbtide_clear_log(&loop->log);
        ebbtide_forget_first_values(&loop->regions);
    }
    loop->last_chunk = ebbtide_top_chunk(tape);
    plan->is_replay = true;
    ebbtide_scope = ebbtide_scope_of(loop);
    ebbtide_await_reverse(loop);
}

int32_t ebbtide_has_replays(int64_t handle) {
    return handle && ((const Loop*)ebbtide_from_handle(handle))->has_replays;
}

/* The run is on the tape, up to the step that is reversed next. */
static void reverse_run(Loop* loop) {
    loop->reversible = loop->plan.run_start > loop->base ? loop->plan.run_start : 0;
    loop->phase = REVERSING;
}

static __attribute__((noinline)) int32_t look_for_step(Loop* loop, ebbtide_tape* tape) {
    Plan* plan = &loop->plan;
    if (loop->phase == WAITING) {
        if (loop->team.is_shared)
            ebbtide_start_team_reverse(loop, tape);
        else
            ebbtide_start_reverse(loop);
        if (loop->is_shed) {
            ebbtide_settle_tape(tape);
            ebbtide_discard_run(loop, tape);
        }
        reverse_run(loop);
    } else if (loop->phase == REPLAYING) {
        note_step(loop, measure_run(loop, tape));
        note_peak(loop);
        ebbtide_scope = loop->around;
        if (loop->team.is_shared) ebbtide_team->repeat_choices(-1);
        reverse_run(loop);
    }
    if (plan->end > loop->reversible) {
        plan->end--;
        return 0;
    }
    if (plan->count == 0) ebbtide_fail("%s: more steps are reversed than ran", loop->where);
    loop->reversible = EBBTIDE_NEVER;
    ebbtide_drop_checkpoints_from(loop, plan->end);
    plan->step = plan->places[plan->count - 1].step;
    loop->report.recomputed += plan->end - plan->step;
    start_run(loop, tape);
    loop->phase = REWINDING;
    return 1;
}

int32_t ebbtide_must_replay(int64_t handle, ebbtide_tape* tape) {
    Loop* loop = ebbtide_from_handle(handle);
    if (!loop) return 0;
    if (loop->plan.end > loop->reversible) {
        loop->plan.end--;
        return 0;
    }
    if (loop->phase == REPLAYING && loop->plan.step < loop->plan.end) return 1;
    return look_for_step(loop, tape);
}

int32_t ebbtide_rewind(int64_t handle, ebbtide_tape* state) {
    Loop* loop = ebbtide_from_handle(handle);
    if (loop->phase != REWINDING) return 0;
    loop->around = ebbtide_scope;
    ebbtide_scope = &loop->kept;
    if (!loop->is_in_past) ebbtide_enter_past(&loop->regions);
    loop->is_in_past = true;
    ebbtide_close_tape(state);
    *state = ebbtide_restore_checkpoint(loop);
    ebbtide_scope = loop->run;
    loop->run->peak = loop->run->bytes;
    loop->phase = REPLAYING;
    loop->plan.stop = -1;
    loop->until = 0;
    return 1;
}

int64_t ebbtide_step_number(int64_t handle) {
    return ((const Loop*)ebbtide_from_handle(handle))->plan.step - 1;
}

void ebbtide_record(int64_t handle, ebbtide_tape* state) {
    Loop* loop = ebbtide_from_handle(handle);
    if (!loop || loop->first_state == 0) {
        ebbtide_close_tape(state);
        return;
    }
    const int64_t before = loop->log.bytes;
    ebbtide_append_entry(&loop->log, &loop->kept, state, loop->plan.step);
    loop->ceiling -= loop->log.bytes - before;
}

void ebbtide_recall(int64_t handle, ebbtide_tape* state) {
    ebbtide_close_tape(state);
    *state = ebbtide_next_entry(&((Loop*)ebbtide_from_handle(handle))->log);
}

static void print_report(const Loop* loop) {
    const ebbtide_loop_report* report = &loop->report;
    fprintf(stderr,
            "ebbtide: %s: %lld steps, %lld recomputed, %lld checkpoints; step %s, state %s, peak %s, budget "
            "%s, disk %s\n",
            loop->where, (long long)report->steps, (long long)report->recomputed,
            (long long)report->checkpoints, ebbtide_size_text(report->step_bytes).text,
            ebbtide_size_text(report->state_bytes).text, ebbtide_size_text(report->peak_bytes).text,
            ebbtide_size_text(report->budget_bytes).text, ebbtide_size_text(report->disk_bytes).text);
}

void ebbtide_close_loop(int64_t handle) {
    Loop* loop = ebbtide_from_handle(handle);
    if (!loop) return;
    if (loop->phase == WAITING) ebbtide_start_reverse(loop);
    if (loop->is_in_past) ebbtide_leave_past(&loop->regions);
    loop->report.step_bytes = loop->plan.largest_step;
    loop->report.state_bytes = loop->plan.state_bytes;
    loop->report.budget_bytes = loop->budget.bytes;
    last_report = loop->report;
    if (ebbtide_wants_reports() && (!(loop->outer || loop->is_guest) || loop->report.recomputed > 0))
        print_report(loop);
    /* The tape's last chunk, and storage that steps allocated, outlive the loop. */
    ebbtide_move_blocks(loop->run, ebbtide_scope_of(loop));
    if (loop->stored) ebbtide_move_blocks(loop->stored, ebbtide_scope_of(loop));
    ebbtide_free(loop);
}

void ebbtide_last_loop(ebbtide_loop_report* report) { *report = last_report; }
