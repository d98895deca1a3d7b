/* How time loops share one budget. The outermost loops of a thread stand in a ledger, where a later one can
 * take room from those that await their reverse. The loops within a step get half of what their outer loop
 * has. */
#include "ebbtide_loop.h"

#include <stdio.h>

enum { RECORD_BYTES = 1280 }; /* what a loop that waits holds in any case */

struct Ledger {
    atomic_int lock; /* a loop may be reversed on another thread */
    Loop* latest;
    Loop* donors; /* those that wait, and may have room to give */
    Budget budget;
    int64_t held, disk;
    int64_t floors;    /* what the loops would hold if all gave what they can */
    int64_t reversing; /* how many do */
    int64_t guests;    /* the most that a loop within another's reverse has held */
    int64_t least;     /* the budget that the neediest loop so far takes */
    Loop* neediest;
    bool is_doomed;
};

static _Thread_local Ledger* own_ledger;
static _Atomic int64_t ledger_count; /* of those with loops */

static int64_t holding(const Loop* loop) {
    const Plan* plan = &loop->plan;
    return plan->fixed + (plan->count > 0 ? plan->upkeep : 0) + plan->checkpoint_bytes + plan->run_bytes;
}

static void note_holding(Loop* loop) {
    const int64_t held = holding(loop) + (loop->phase == WAITING && loop->ledger ? RECORD_BYTES : 0);
    if (loop->ledger) loop->ledger->held += held - loop->held;
    loop->held = held;
}

/* The tape's later values lie above the run, so its last chunk stays. */
static void shed_run(Loop* loop) {
    Chunk* last = loop->last_chunk != ebbtide_top_chunk(&loop->mark) ? loop->last_chunk : NULL;
    if (last) last->previous = loop->mark;
    ebbtide_empty_scope(loop->run, last);
    loop->is_shed = loop->plan.has_discarded = true;
    loop->plan.run_start = loop->plan.end;
    loop->plan.run_bytes = 0;
    note_holding(loop);
}

static bool has_spare_checkpoint(const Loop* loop) {
    return loop->plan.count > 1 && loop->plan.checkpoint_bytes > loop->plan.places[0].bytes;
}

static bool can_give(const Loop* loop) {
    return loop->has_replays && ((!loop->is_shed && !loop->team.keeps_run) || has_spare_checkpoint(loop));
}

static void withdraw(Loop* loop) {
    Loop** link = &loop->ledger->donors;
    while (*link != loop) link = &(*link)->next_donor;
    *link = loop->next_donor;
}

/* Stored steps go first, since they cost one more run each. Checkpoints go for a fair half, or for need. */
static void shed(const Loop* loop, int64_t wanted, int64_t needed) {
    Ledger* ledger = loop->ledger;
    const int64_t budget = ledger->budget.bytes;
    for (Loop* donor = ledger->donors; donor && ledger->held - loop->held > budget - wanted;
         donor = donor->next_donor) {
        if (!donor->is_shed && !donor->team.keeps_run) shed_run(donor);
        if (!can_give(donor)) withdraw(donor);
    }
    wanted = ebbtide_max(needed, ebbtide_min(wanted, (budget - ledger->floors) / 2));
    while (ledger->held - loop->held > budget - wanted) {
        Loop* richest = NULL;
        for (Loop* donor = ledger->donors; donor; donor = donor->next_donor)
            if (has_spare_checkpoint(donor) &&
                (!richest || donor->plan.checkpoint_bytes > richest->plan.checkpoint_bytes))
                richest = donor;
        if (!richest) return;
        ebbtide_drop_checkpoint(richest, ebbtide_cheapest_place(&richest->plan));
        note_holding(richest);
        if (!can_give(richest)) withdraw(richest);
    }
}

static void set_limit(Loop* loop) {
    const Ledger* ledger = loop->ledger;
    const bool is_default = loop->budget.kind == BUDGET_DEFAULT;
    const int64_t budget = ledger->budget.bytes / (is_default ? ledger_count : 1);
    loop->others = ledger->held - loop->held;
    int64_t limit = budget - loop->others;
    /* The default is half of what was free; a loop that would starve takes some of the other half. */
    if (is_default)
        limit =
            ebbtide_max(limit, ebbtide_max((2 * budget - loop->others) / 4, loop->plan.fixed + budget / 8));
    if (loop->is_guest) limit = ebbtide_max(limit, budget / 8);
    if (!loop->is_guest && loop->phase != SWEEPING)
        limit -=
            ebbtide_min(ledger->guests, ebbtide_max(0, limit - loop->floor - loop->plan.largest_step) / 2);
    loop->plan.limit = ledger->is_doomed ? 0 : limit;
    /* Allocations in a step or a checkpoint can ask for room before their size is known. */
    loop->kept.alarm = loop->others > 0 && loop->phase == SWEEPING ? ebbtide_max(1, limit) : 0;
}

static void relieve(Scope* scope, int64_t bytes) {
    Loop* loop = (Loop*)scope;
    const int64_t others = loop->others;
    ebbtide_claim(loop, bytes);
    if (loop->others == others) scope->alarm = 0;
}

/* Under EBBTIDE_MEMORY=least: one step, and as many checkpoints as the step count has bits, or a directive
 * says. */
static int64_t least_limit(const Plan* plan, int64_t checkpoints) {
    const int64_t steps = ebbtide_max(8, ebbtide_max(plan->end, plan->step));
    if (checkpoints == 0) checkpoints = 63 - __builtin_clzll((uint64_t)steps);
    return plan->fixed + plan->upkeep + plan->largest_step + checkpoints * plan->state_bytes;
}

void ebbtide_claim(Loop* loop, int64_t wanted) {
    Plan* plan = &loop->plan;
    const bool is_counted = loop->budget.kind == BUDGET_LEAST || loop->most_checkpoints > 0;
    if (is_counted) plan->limit = least_limit(plan, loop->most_checkpoints);
    if (is_counted || !loop->ledger) return;
    ebbtide_lock(&loop->ledger->lock);
    if (loop->earlier)
        shed(loop, wanted,
             ebbtide_max(plan->largest_step > 0 ? 0 : wanted,
                         plan->fixed + plan->upkeep + loop->first_state + plan->largest_step));
    set_limit(loop);
    ebbtide_unlock(&loop->ledger->lock);
}

static void join_outer(Loop* loop, int64_t step_so_far) {
    Loop* outer = loop->outer;
    const Plan* plan = &outer->plan;
    const int64_t limit = outer->most_checkpoints > 0 ? outer->budget.bytes : plan->limit;
    const int64_t half = (limit - plan->fixed - plan->upkeep - outer->first_state) / 2;
    outer->has_inner = true;
    loop->budget = outer->budget;
    loop->plan.limit = ebbtide_max(0, half - step_so_far) / 4 * 3;
    /* Steps that have taken little so far spare their loops the first checkpoint. */
    loop->plan.is_eager &= plan->largest_step == 0 || plan->largest_step > half / 4;
}

void ebbtide_join_ledger(Loop* loop, int64_t memory, int64_t step_so_far) {
    if (!loop->outer && !own_ledger) {
        own_ledger = ebbtide_allocate_in(NULL, sizeof *own_ledger);
        *own_ledger = (Ledger){0};
    }
    Ledger* ledger = loop->ledger = loop->outer ? NULL : own_ledger;
    if (ledger) {
        ebbtide_lock(&ledger->lock);
        if (!ledger->latest) {
            ledger->budget = ebbtide_budget(memory);
            ledger_count++;
        }
        loop->budget = ledger->budget;
        loop->earlier = ledger->latest;
        ledger->latest = loop;
        loop->is_guest = ledger->reversing > 0;
        loop->kept.relieve = relieve;
        loop->disk = ebbtide_find_disk(ledger->disk);
        set_limit(loop);
        ebbtide_unlock(&ledger->lock);
    }
    const int kind = (loop->outer ? loop->outer : loop)->budget.kind;
    loop->plan.is_eager = kind != BUDGET_DEFAULT;
    loop->plan.is_strict = kind == BUDGET_GIVEN && ledger && !loop->is_guest;
    if (loop->outer) join_outer(loop, step_so_far);
    if (kind == BUDGET_LEAST) {
        loop->plan.longest_run = 1;
        loop->plan.is_eager = true;
    }
}

static int64_t all_stored(const Loop* loop) { return loop->swept_bytes + loop->plan.run_bytes; }

/* With its first checkpoint alone. */
static int64_t floor_of(const Loop* loop) {
    return loop->first_state > 0 ? loop->plan.fixed + loop->plan.upkeep + loop->first_state
                                 : all_stored(loop);
}

static int64_t least_of(const Loop* loop) {
    /* Inner loops may take half. */
    const int64_t step = loop->plan.largest_step * (loop->has_inner ? 2 : 1);
    if (loop->first_state == 0) return all_stored(loop) * (loop->has_inner ? 2 : 1);
    /* And so they may in steps that stay for good. */
    return (floor_of(loop) + step) * (loop->has_inner && loop->plan.fixed > 0 ? 2 : 1);
}

/* The error waits for the reverse sweep, since only then is it known what would do. */
static void check_room(Loop* loop) {
    const Plan* plan = &loop->plan;
    Ledger* ledger = loop->ledger;
    /* An overflow that can be discarded says nothing. */
    const int64_t needed = plan->count > 0 && plan->has_discarded
                               ? plan->fixed + plan->upkeep + loop->first_state + plan->largest_step
                           : plan->count > 0 ? 0
                                             : loop->held;
    if (!ledger->is_doomed && needed > plan->limit) {
        ledger->is_doomed = true;
        fprintf(
            stderr,
            "ebbtide: %s: the memory budget of %s is too small; running on to find the least that works\n",
            loop->where, ebbtide_size_text(ledger->budget.bytes).text);
    }
    loop->is_doomed = ledger->is_doomed;
}

void ebbtide_account(Loop* loop) {
    Ledger* ledger = loop->ledger;
    if (ledger) ebbtide_lock(&ledger->lock);
    note_holding(loop);
    if (loop->plan.is_strict && loop->phase == SWEEPING) check_room(loop);
    if (ledger) ebbtide_unlock(&ledger->lock);
}

bool ebbtide_should_stay_stored(const Loop* loop) {
    const Plan* plan = &loop->plan;
    return loop->outer || loop->budget.kind == BUDGET_LEAST ||
           plan->fixed + plan->run_bytes <= floor_of(loop) ||
           loop->others + plan->fixed + plan->run_bytes <= loop->budget.bytes / 16;
}

void ebbtide_await_reverse(Loop* loop) {
    Ledger* ledger = loop->ledger;
    loop->kept.alarm = 0;
    if (!ledger) {
        /* Its replays happen in the reverse of the outer step, which must leave them room. */
        note_holding(loop);
        if (loop->has_replays)
            ebbtide_charge(&loop->kept,
                           ebbtide_max(0, ebbtide_max(loop->plan.limit, least_of(loop)) - loop->held));
        loop->phase = WAITING;
        return;
    }
    ebbtide_lock(&ledger->lock);
    /* Earlier loops that stay stored may hold a sixteenth. */
    const int64_t least =
        (ledger->floors + least_of(loop)) * (loop->earlier ? 16 : 15) / 15 + (loop->earlier != NULL);
    if (least > ledger->least && loop->plan.is_strict) {
        ledger->least = least;
        ledger->neediest = loop;
    }
    if (loop->has_replays) {
        loop->next_donor = ledger->donors;
        ledger->donors = loop;
    }
    loop->floor = floor_of(loop) + RECORD_BYTES;
    loop->disk_share = loop->disk.size;
    ledger->floors += loop->floor;
    ledger->disk += loop->disk_share;
    loop->phase = WAITING;
    note_holding(loop);
    ebbtide_unlock(&ledger->lock);
}

int64_t ebbtide_least_budget(const Loop* loop) {
    return loop->ledger && loop->ledger->is_doomed ? loop->ledger->least : 0;
}

static _Noreturn void refuse(const Ledger* ledger) {
    const Loop* loop = ledger->neediest;
    const Plan* plan = &loop->plan;
    /* In less than a checkpoint, a loop stores every step. */
    const bool needs_none =
        !ledger->latest->earlier && !loop->has_inner && all_stored(loop) < loop->pushed_state / 2;
    char parts[320] = "";
    int length =
        snprintf(parts, sizeof parts, "a step stores %s, a checkpoint takes %s",
                 ebbtide_size_text(plan->largest_step).text, ebbtide_size_text(plan->state_bytes).text);
    const struct {
        int64_t bytes;
        const char* what;
    } others[] = {{loop->log.bytes, "the log of its input"},
                  {plan->upkeep - loop->log.bytes, "copies for its replays"},
                  {plan->fixed, "steps that allocate"},
                  {loop->others, "earlier loops"}};
    for (size_t k = 0; k < sizeof others / sizeof *others; k++)
        if (others[k].bytes > 0)
            length += snprintf(parts + length, sizeof parts - (size_t)length, ", %s %s", others[k].what,
                               ebbtide_size_text(others[k].bytes).text);
    if (loop->team.hindrance)
        snprintf(parts + length, sizeof parts - (size_t)length, "; steps stay stored since %s",
                 loop->team.hindrance);
    ebbtide_fail(
        "%s: this loop cannot be reversed in %s (%s); the least that works is %s: set it with --memory, "
        "EBBTIDE_MEMORY or ebbtide_set_memory; room for more checkpoints is much faster",
        loop->where, ebbtide_size_text(ledger->budget.bytes).text, parts,
        ebbtide_size_text(needs_none ? all_stored(loop) : ledger->least).text);
}

void ebbtide_start_reverse(Loop* loop) {
    Ledger* ledger = loop->ledger;
    if (ledger) ebbtide_lock(&ledger->lock);
    loop->phase = REVERSING;
    if (!ledger) return;
    if (ledger->is_doomed) refuse(ledger);
    if (can_give(loop)) withdraw(loop);
    ledger->reversing++;
    ebbtide_unlock(&ledger->lock);
}

void ebbtide_leave_ledger(Loop* loop) {
    Ledger* ledger = loop->ledger;
    if (!ledger) return;
    ebbtide_lock(&ledger->lock);
    if (ledger->is_doomed) refuse(ledger);
    if (loop->phase == WAITING && can_give(loop)) withdraw(loop);
    Loop** link = &ledger->latest;
    while (*link != loop) link = &(*link)->earlier;
    *link = loop->earlier;
    ledger->held -= loop->held;
    ledger->floors -= loop->floor;
    ledger->disk -= loop->disk_share;
    ledger->reversing -= loop->phase >= REVERSING;
    if (loop->is_guest) ledger->guests = ebbtide_max(ledger->guests, loop->report.peak_bytes - loop->others);
    if (ledger->neediest == loop) ledger->least = 0;
    if (!ledger->latest) ledger_count--;
    const bool is_done = !ledger->latest && ledger == own_ledger;
    ebbtide_unlock(&ledger->lock);
    if (!is_done) return;
    own_ledger = NULL;
    ebbtide_free(ledger);
}
