/* One schedule for all ranks of a loop that passes messages, since a replayed step passes them again.
 *
 * Ranks meet at steps that they have agreed on, ever more rarely. There each gives the share of its own room
 * that a step and a checkpoint take, and the largest shares count. Between meetings each rank runs the
 * schedule on those numbers and on nothing that it measures itself, so all decide alike. */
#include "ebbtide_loop.h"

enum { SHORT_LOOP = 32, SHORTEST_LOOP = 8, GROWTH = 15 };
static const int64_t whole_room = (int64_t)1 << 40;

/* What the ranks tell each other. Of each, the largest counts. */
enum {
    STEP,
    STATE,
    IS_TOO_SMALL, /* for one step and one checkpoint */
    NEGATED_DISK_SLOTS,
    NEGATED_LONGEST_RUN,
    IS_STRICT,
    HAS_RACE,
    IS_HELD,
    LACKS_CHECKPOINT,
    IS_DOOMED,
    MAY_GIVE_WAY, /* at the end of the sweep: to later loops; at the start of the reverse: it has */
    FACTS
};

void ebbtide_mpi_share_loop(int64_t handle) {
    Loop* loop = ebbtide_from_handle(handle);
    if (!loop) return;
    loop->team = (Agreement){.is_shared = true, .choices_before = ebbtide_team->choice_bytes()};
}

static void store_alone(Loop* loop, const char* reason) {
    ebbtide_drop_checkpoints_from(loop, 0);
    loop->team.is_alone = true;
    loop->team.is_covered = false;
    loop->team.hindrance = reason;
}

static void start_afresh(Loop* loop, ebbtide_tape* tape) {
    ebbtide_make_permanent(loop, tape);
    loop->first_state = 0;
    loop->plan.must_store = false;
    loop->plan.is_eager = loop->budget.kind != BUDGET_DEFAULT || loop->most_checkpoints > 0;
    loop->team.is_covered = loop->team.is_held = false;
}

static double share_of(int64_t bytes, int64_t room) {
    return bytes >= 2 * room ? 2 : (double)bytes / (double)room;
}

static void tell_sizes(const Loop* loop, double* facts) {
    const Plan* plan = &loop->plan;
    int64_t room = plan->limit - plan->fixed - plan->upkeep, slots = plan->disk_slots;
    const int64_t spare = ebbtide_max(0, room - plan->largest_step - plan->state_bytes);
    if (plan->longest_run == 1 && plan->state_bytes > 0) {
        /* Its room is a number of checkpoints, which must not shrink because other ranks have other sizes. */
        const int64_t further_checkpoints = spare / plan->state_bytes;
        facts[STEP] = facts[STATE] = 1 / (double)(2 + further_checkpoints);
    } else {
        room -= ebbtide_min(plan->expected, spare / 2);
        facts[STEP] = share_of(plan->largest_step, room);
        facts[STATE] = share_of(plan->state_bytes, room);
    }
    facts[IS_TOO_SMALL] = plan->largest_step + plan->state_bytes > room;
    for (int64_t k = 0; k < plan->count; k++) slots += plan->places[k].bytes == 0;
    facts[NEGATED_DISK_SLOTS] = -(double)slots;
    facts[NEGATED_LONGEST_RUN] = -(double)plan->longest_run;
    facts[IS_STRICT] = plan->is_strict;
}

static void agree(Loop* loop, double* facts) {
    Agreement* team = &loop->team;
    tell_sizes(loop, facts);
    team->is_too_small = facts[IS_TOO_SMALL] > 0;
    facts[HAS_RACE] = ebbtide_team->has_taken_any_source();
    facts[IS_HELD] = team->is_held;
    facts[LACKS_CHECKPOINT] = loop->plan.must_store;
    facts[IS_DOOMED] = loop->is_doomed;
    ebbtide_team->find_most(loop->where, facts, FACTS);
    team->step_bytes = ebbtide_max(1, (int64_t)(facts[STEP] * (double)whole_room));
    team->state_bytes = ebbtide_max(1, (int64_t)(facts[STATE] * (double)whole_room));
    /* The largest step and the largest state may be on different ranks, each of which has room for its own.
     */
    if (facts[IS_TOO_SMALL] == 0) {
        team->step_bytes = ebbtide_min(team->step_bytes, whole_room - 1);
        team->state_bytes = ebbtide_min(team->state_bytes, whole_room - team->step_bytes);
    }
    team->disk_slots = (int64_t)-facts[NEGATED_DISK_SLOTS];
    team->longest_run = (int64_t)-facts[NEGATED_LONGEST_RUN];
    team->has_race = facts[HAS_RACE] > 0;
    team->is_strict = facts[IS_STRICT] > 0;
    team->next_decision = 0;
}

/* Returns the least wish, or -1 if the loop goes on alone. */
static int32_t meet(Loop* loop, ebbtide_tape* tape, int32_t wish) {
    const Plan* plan = &loop->plan;
    const uint64_t occasion = ((uint64_t)plan->end << 32) + 2 * (uint64_t)plan->step + plan->is_replay;
    wish = ebbtide_team->meet(loop->where, (int64_t)occasion, wish);
    loop->team.last_meeting = plan->step;
    if (wish >= 0) return wish;
    if (loop->phase != SWEEPING || plan->has_discarded)
        ebbtide_fail("%s: after step %lld the ranks are not in the same loop, or take different numbers of "
                     "steps, so the steps that were discarded cannot run again; give ebbtide_mpi_set_team "
                     "the ranks that run this loop in step, or MPI_COMM_NULL to store every step",
                     loop->where, (long long)plan->step);
    start_afresh(loop, tape);
    store_alone(loop, "the ranks do not run it in step (see ebbtide_mpi_set_team)");
    return -1;
}

static void give_up_checkpoints(Loop* loop) {
    if (!loop->team.is_too_small && !loop->plan.must_store) loop->first_state = 0;
    store_alone(loop, loop->first_state > 0 ? NULL : "another rank has no room for a checkpoint");
}

/* Steps that allocate, and steps between which a message is in flight, cannot run again. */
static void review_steps(Loop* loop, ebbtide_tape* tape, double* facts) {
    Agreement* team = &loop->team;
    const Plan* plan = &loop->plan;
    agree(loop, facts);
    const bool has_crossed =
        ebbtide_team->add_up(loop->where, plan->has_discarded ? team->lost_crossings : team->crossings) != 0;
    if (has_crossed && plan->has_discarded)
        ebbtide_fail("%s: before step %lld, a message of this loop was in flight from one step to the next, "
                     "so steps that were discarded to save memory cannot run again; complete each message "
                     "within its step, or give a budget that stores every step",
                     loop->where, (long long)plan->step + 1);
    if (has_crossed) team->hindrance = "messages are in flight between its steps";
    if (has_crossed || facts[IS_HELD] > 0) {
        start_afresh(loop, tape);
        team->next_meeting = plan->step + team->setbacks++;
    } else if (facts[LACKS_CHECKPOINT] > 0) {
        give_up_checkpoints(loop);
    } else if (facts[IS_DOOMED] > 0) {
        team->is_abandoned = true;
    } else {
        const int64_t eighth = whole_room / 8 / team->step_bytes;
        team->next_meeting =
            plan->step +
            ebbtide_max(1, ebbtide_min(GROWTH * plan->step,
                                       ebbtide_max(eighth, plan->has_discarded ? plan->step / 4 : 0)));
    }
}

/* How many steps this rank would store before it thinks of a first checkpoint again. */
static int32_t steps_at_ease(Loop* loop) {
    Plan* plan = &loop->plan;
    const Decision decision = ebbtide_decide(plan);
    if (decision.action != RUN) return 0;
    const int64_t steps = (decision.ceiling - plan->run_bytes) / ebbtide_max(1, plan->largest_step);
    return (int32_t)ebbtide_max(1, ebbtide_min(ebbtide_min(steps, GROWTH * plan->step), INT32_MAX));
}

/* Returns whether the first checkpoint is due. */
static bool meet_uncovered(Loop* loop, ebbtide_tape* tape) {
    Agreement* team = &loop->team;
    const int64_t step = loop->plan.step;
    const int32_t steps = meet(loop, tape, steps_at_ease(loop));
    team->next_meeting = step + ebbtide_max(1, steps);
    if (steps != 0) return false;
    if (ebbtide_team->add_up(loop->where, ebbtide_team->in_flight()) != 0) {
        team->hindrance = "messages are in flight between its steps";
        team->next_meeting += team->setbacks++;
        return false;
    }
    team->is_covered = true;
    team->is_held = false;
    team->hindrance = NULL;
    team->crossings = 0;
    team->spilled = 0;
    return true;
}

/* A short loop may well be one over ranks or neighbours, which the others do not run. It meets only if it
 * must.
 */
static void plan_first_meeting(Loop* loop, ebbtide_tape* tape) {
    Agreement* team = &loop->team;
    const int64_t steps = loop->plan.end, ranks = ebbtide_team->size();
    if (ranks == 0) {
        start_afresh(loop, tape);
        store_alone(loop, "ebbtide_mpi_set_team was given MPI_COMM_NULL");
    } else if (ranks == 1 || loop->most_checkpoints > 0) {
        team->next_meeting = 0;
    } else if (loop->budget.kind != BUDGET_DEFAULT) {
        if (steps >= 0 && steps < SHORTEST_LOOP)
            store_alone(loop, "it passes messages and has under 8 steps");
    } else if (steps < 0) {
        team->next_meeting = SHORT_LOOP;
    } else if (steps <= SHORT_LOOP || steps == ranks || steps == ranks - 1) {
        team->next_meeting = EBBTIDE_NEVER;
    }
}

static bool cannot_wait(const Loop* loop) {
    const Plan* plan = &loop->plan;
    const double steps = (double)(plan->end < 0 ? SHORT_LOOP : plan->end);
    return plan->step == 1 && loop->team.last_meeting < 0 &&
           steps * (double)plan->largest_step > 3 * (double)loop->budget.bytes;
}

static Decision decide_alike(Loop* loop) {
    Agreement* team = &loop->team;
    Plan* own = &loop->plan;
    if (team->place_room < own->count) {
        team->place_room = loop->place_room;
        team->places = ebbtide_grow(&loop->kept, team->places, 0, (size_t)team->place_room * sizeof(Place));
    }
    team->spilled = ebbtide_min(team->spilled, own->count);
    for (int64_t k = 0; k < own->count; k++)
        team->places[k] = (Place){own->places[k].step, k < team->spilled ? 0 : team->state_bytes, NULL};
    Plan plan = *own;
    plan.limit = whole_room;
    plan.fixed = plan.upkeep = plan.expected = 0;
    plan.largest_step = team->step_bytes;
    plan.mean_step = (double)team->step_bytes;
    plan.state_bytes = team->state_bytes;
    plan.run_bytes =
        ebbtide_min(own->step - own->run_start, 4 * whole_room / team->step_bytes) * team->step_bytes;
    plan.checkpoint_bytes = (own->count - team->spilled) * team->state_bytes;
    plan.disk_slots = ebbtide_max(0, team->disk_slots - team->spilled);
    plan.longest_run = team->longest_run;
    plan.is_strict = team->is_strict;
    plan.places = team->places;
    const Decision decision = ebbtide_decide(&plan);
    own->stop = plan.stop;
    own->level = plan.level;
    own->is_final = plan.is_final;
    own->uses_disk = plan.uses_disk;
    return decision;
}

static void discard(Loop* loop, ebbtide_tape* tape) {
    loop->team.lost_crossings += loop->team.crossings;
    loop->team.crossings = 0;
    ebbtide_discard_run(loop, tape);
}

/* Returns RUN, SAVE, or DISCARD if the ranks must meet before they lose their first step. */
static int follow_schedule(Loop* loop, ebbtide_tape* tape) {
    Agreement* team = &loop->team;
    Plan* plan = &loop->plan;
    while (plan->count > 0 && (plan->stop < 0 || plan->step >= team->next_decision)) {
        const Decision decision = decide_alike(loop);
        switch (decision.action) {
        case RUN:
            team->next_decision = ebbtide_min(
                decision.until, plan->run_start + ebbtide_max(0, decision.ceiling) / team->step_bytes + 1);
            return RUN;
        case SAVE: return SAVE;
        case DISCARD:
            if (!plan->has_discarded && team->last_meeting < plan->step) return DISCARD;
            discard(loop, tape);
            break;
        case DROP:
            team->spilled -= decision.index < team->spilled;
            ebbtide_drop_checkpoint(loop, decision.index);
            if (plan->count == 0 && loop->phase == SWEEPING) give_up_checkpoints(loop);
            break;
        case SPILL: ebbtide_spill_checkpoint(loop, team->spilled++); break;
        }
        team->next_decision = 0;
    }
    return RUN;
}

/* Each boundary has a weight of its own, so that what is in flight at two of them does not cancel. */
static void note_boundary(Loop* loop) {
    const uint64_t weight = (uint64_t)loop->plan.step * 0x9E3779B97F4A7C15u;
    loop->team.crossings += ebbtide_team->in_flight() * ((weight ^ weight >> 29) | 1);
    loop->team.is_held |= loop->is_held;
}

bool ebbtide_follow_team(Loop* loop, ebbtide_tape* tape) {
    Agreement* team = &loop->team;
    Plan* plan = &loop->plan;
    loop->until = 0;
    if (loop->phase != SWEEPING) return follow_schedule(loop, tape) == SAVE;
    if (plan->step == 0) {
        team->last_meeting = -1;
        plan_first_meeting(loop, tape);
    }
    note_boundary(loop);
    if (team->has_race && team->is_covered && plan->step < team->next_meeting)
        ebbtide_team->synchronise(loop->where);
    if (!team->is_alone && cannot_wait(loop)) team->next_meeting = 1;
    while (!team->is_alone && !team->is_abandoned) {
        if (plan->step >= team->next_meeting && !team->is_covered) return meet_uncovered(loop, tape);
        if (plan->step >= team->next_meeting) {
            if (meet(loop, tape, 0) == 0) review_steps(loop, tape, (double[FACTS]){0});
            continue;
        }
        const int action = follow_schedule(loop, tape);
        if (action != DISCARD) return action == SAVE;
        team->next_meeting = plan->step;
    }
    /* Nothing will be reversed; the steps run to be measured. */
    if ((team->is_abandoned || (loop->is_doomed && loop->first_state > 0)) && plan->step > plan->run_start)
        ebbtide_discard_run(loop, tape);
    return false;
}

bool ebbtide_end_team_sweep(Loop* loop, ebbtide_tape* tape) {
    Agreement* team = &loop->team;
    const Plan* plan = &loop->plan;
    if (!team->is_covered || team->is_abandoned) return plan->has_discarded || team->is_abandoned;
    note_boundary(loop);
    double facts[FACTS] = {[MAY_GIVE_WAY] = !ebbtide_should_stay_stored(loop)};
    if (meet(loop, tape, 0) == 0) review_steps(loop, tape, facts);
    if (!team->is_covered) return false;
    /* The last run is reversed as it stands, so its messages may cross steps as long as it is kept. */
    team->keeps_run = plan->has_discarded && ebbtide_team->add_up(loop->where, team->crossings) != 0;
    if (loop->keeps_no_step && !team->keeps_run) ebbtide_discard_run(loop, tape);
    return plan->has_discarded || team->is_abandoned || facts[MAY_GIVE_WAY] > 0;
}

void ebbtide_remember_places(Loop* loop) {
    Agreement* team = &loop->team;
    const Plan* plan = &loop->plan;
    team->place_room = team->place_count = plan->count;
    team->places = ebbtide_grow(&loop->kept, team->places, 0, (size_t)plan->count * sizeof(Place));
    for (int64_t k = 0; k < plan->count; k++) team->places[k] = plan->places[k];
}

/* Later loops have taken checkpoints from some ranks, each as it saw fit. Those that all still have remain.
 */
static void drop_what_others_lost(Loop* loop) {
    Agreement* team = &loop->team;
    const Plan* plan = &loop->plan;
    double* is_lost = ebbtide_allocate_in(NULL, (size_t)team->place_count * sizeof *is_lost);
    for (int64_t k = 0, own = 0; k < team->place_count; k++) {
        is_lost[k] = own == plan->count || plan->places[own].step != team->places[k].step;
        own += is_lost[k] == 0;
    }
    ebbtide_team->find_most(loop->where, is_lost, (int)team->place_count);
    for (int64_t k = team->place_count - 1, own = plan->count - 1; k > 0; k--) {
        const bool is_here = plan->places[own].step == team->places[k].step;
        if (is_lost[k] > 0 && is_here) ebbtide_drop_checkpoint(loop, own);
        team->spilled -= is_lost[k] > 0 && k < team->spilled;
        own -= is_here;
    }
    ebbtide_free(is_lost);
}

/* The rank that needs most reports it, and aborts the others while they wait here. */
static void yield_to_neediest(const Loop* loop) {
    const double own = (double)ebbtide_least_budget(loop);
    double most = own;
    ebbtide_team->find_most(loop->where, &most, 1);
    if (own < most) ebbtide_team->find_most(loop->where, &most, 1);
}

void ebbtide_start_team_reverse(Loop* loop, ebbtide_tape* tape) {
    Agreement* team = &loop->team;
    if (team->is_abandoned) yield_to_neediest(loop);
    ebbtide_start_reverse(loop);
    if (team->is_abandoned) ebbtide_fail("%s: the memory budget of another rank is too small", loop->where);
    if (!loop->has_replays) return;
    ebbtide_claim(loop, ebbtide_wanted_bytes(&loop->plan));
    const bool has_lost_none = meet(loop, tape, loop->plan.count == team->place_count) > 0;
    if (!has_lost_none) drop_what_others_lost(loop);
    double facts[FACTS] = {[MAY_GIVE_WAY] = loop->is_shed};
    agree(loop, facts);
    loop->is_shed = facts[MAY_GIVE_WAY] > 0;
}
