/* Binomial checkpointing (Griewank and Walther), in which memory that checkpoints leave free stores steps.
 *
 * Let L(F) be the steps that F bytes store, and s the size of a checkpoint. If no step may run again more
 * than r times, F bytes reverse N(F, r) = N(F, r - 1) + N(F - s, r) steps, with N(F, 0) = L(F). So N(F, r) is
 * the sum of L(F - j s) C(j + r - 1, j) over j, which for L = 1 is their binomial. The level of n steps is
 * the least r with N(F, r) >= n. */
#include "ebbtide_schedule.h"

enum { CACHED = 64 << 10 }; /* bytes of steps that pile up before they are discarded together */

typedef struct {
    int64_t bytes, disk_slots;
} Room;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static int64_t whole(double x) { return x < (double)EBBTIDE_NEVER ? (int64_t)x : EBBTIDE_NEVER; }

/* A little above the mean where steps vary, since a run that overflows is lost. */
static double usual_step(const Plan* plan) {
    const double usual = 1.0625 * (plan->mean_step > plan->dear_step ? plan->mean_step : plan->dear_step);
    return usual < (double)plan->largest_step ? usual : (double)plan->largest_step;
}

static int64_t run_length(const Plan* plan, int64_t bytes) {
    if (bytes < plan->largest_step) return 0;
    const double usual = usual_step(plan);
    return least(plan->longest_run,
                 usual > 0 ? 1 + whole((double)(bytes - plan->largest_step) / usual) : EBBTIDE_NEVER);
}

static Room after_checkpoint(const Plan* plan, Room room) {
    return room.disk_slots > 0 ? (Room){room.bytes, room.disk_slots - 1}
                               : (Room){room.bytes - plan->state_bytes, 0};
}

static bool holds_checkpoint(const Plan* plan, Room room) {
    return room.bytes >= plan->state_bytes && after_checkpoint(plan, room).bytes >= plan->largest_step;
}

/* C(a + b, a), or at least `enough`. */
static double paths(int64_t a, int64_t b, int64_t enough) {
    double ways = 1;
    for (int64_t k = 1; k <= least(a, b) && ways < (double)enough; k++)
        ways = ways * (double)(most(a, b) + k) / (double)k;
    return ways;
}

/* N(room, level), or `enough` if that is less. */
static int64_t reach(const Plan* plan, Room room, int64_t level, int64_t enough) {
    const int64_t slots = room.disk_slots;
    int64_t stored = run_length(plan, room.bytes);
    if (level == 0) return least(stored, enough);
    /* The terms in which checkpoints take no memory have a closed sum. */
    double steps = paths(slots, level, enough) * (double)stored, ways = paths(slots, level - 1, enough);
    for (int64_t j = slots + 1; steps < (double)enough; j++) {
        room.bytes -= plan->state_bytes;
        const int64_t fewer = run_length(plan, room.bytes);
        const bool is_last = room.bytes - plan->state_bytes < plan->largest_step;
        if (fewer == 0) break;
        const int64_t delay = is_last ? stored / fewer - 1 : 0;
        if (delay >= level) break;
        /* The last checkpoint may displace many stored steps to add few, and then pays only at higher levels.
         */
        ways = delay > 0 ? paths(j, level - 1 - delay, enough) : ways * (double)(j + level - 1) / (double)j;
        steps += ways * (double)fewer;
        stored = fewer;
    }
    return least(whole(steps), enough);
}

/* Looks no further than `highest`, which it returns if the level is that or more. */
static int64_t level_of(const Plan* plan, Room room, int64_t steps, int64_t highest) {
    if (run_length(plan, room.bytes) >= steps) return 0;
    if (!holds_checkpoint(plan, room)) return highest;
    int64_t low = 0, high = 1;
    for (; high < highest && reach(plan, room, high, steps) < steps; high = least(2 * high, highest))
        low = high;
    while (low + 1 < high) {
        const int64_t middle = low + (high - low) / 2;
        *(reach(plan, room, middle, steps) < steps ? &low : &high) = middle;
    }
    return least(high, highest);
}

static int64_t free_bytes(const Plan* plan) {
    return plan->limit - plan->fixed - plan->upkeep - plan->checkpoint_bytes;
}

/* What is left to plan with. */
static Room free_room(const Plan* plan) {
    const int64_t bytes = free_bytes(plan);
    const int64_t spare = most(0, bytes + plan->checkpoint_bytes - plan->largest_step - plan->state_bytes);
    return (Room){bytes - least(plan->expected, least(spare / 2, most(0, bytes - plan->largest_step))),
                  plan->uses_disk ? plan->disk_slots : 0};
}

static Room without(const Plan* plan, Room room, int64_t index) {
    const int64_t bytes = plan->places[index].bytes;
    return (Room){room.bytes + bytes, room.disk_slots + (bytes == 0)};
}

/* The checkpoint whose loss leaves the stretch of the lowest level, if that is below `*level`; otherwise 0.
 */
static int64_t cheapest(const Plan* plan, bool in_memory, int64_t* level) {
    int64_t best = 0, next = plan->step;
    Room room = free_room(plan);
    for (int64_t k = plan->count - 1; k > 0; next = plan->places[k--].step) {
        room = without(plan, room, k);
        if (in_memory && plan->places[k].bytes == 0) continue;
        const Room before = without(plan, room, k - 1);
        const int64_t steps = next - plan->places[k - 1].step;
        if (*level == 0 || (*level < EBBTIDE_NEVER && reach(plan, before, *level - 1, steps) < steps))
            continue;
        *level = level_of(plan, before, steps, *level);
        best = k;
    }
    return best;
}

int64_t ebbtide_cheapest_place(const Plan* plan) {
    int64_t level = EBBTIDE_NEVER;
    return cheapest(plan, true, &level);
}

static int64_t steps_left(const Plan* plan) { return plan->end < 0 ? 1 : most(1, plan->end - plan->step); }

static int64_t bytes_to_finish(const Plan* plan) {
    return plan->run_bytes + plan->largest_step + whole((double)(steps_left(plan) - 1) * usual_step(plan));
}

int64_t ebbtide_wanted_bytes(const Plan* plan) {
    return plan->fixed + (plan->count > 0 ? plan->upkeep : 0) + plan->checkpoint_bytes +
           bytes_to_finish(plan);
}

static Decision act(int action, int64_t index) { return (Decision){.action = action, .index = index}; }

static Decision run(int64_t until, int64_t ceiling) { return (Decision){RUN, 0, until, ceiling}; }

/* No checkpoint stands, so nothing can be discarded. */
static Decision decide_uncovered(const Plan* plan) {
    if (plan->is_replay || plan->must_store || (plan->end >= 0 && steps_left(plan) == 1))
        return run(EBBTIDE_NEVER, plan->is_replay ? EBBTIDE_NEVER : plan->limit - plan->fixed);
    if (plan->is_eager) return act(SAVE, 0);
    /* With the end unknown, steps that stay for good may take a quarter. */
    const int64_t allowed = plan->limit / (plan->end < 0 ? 4 : 1) - plan->fixed;
    const int64_t left = steps_left(plan);
    const int64_t total = plan->run_bytes + whole((double)left * plan->mean_step);
    if (plan->step > plan->run_start && total > allowed) return act(SAVE, 0);
    if (plan->end < 0) return run(EBBTIDE_NEVER, allowed - plan->largest_step);
    return run(EBBTIDE_NEVER, plan->run_bytes + (allowed - plan->run_bytes) / 16);
}

static int64_t lowest_in_memory(const Plan* plan) {
    int64_t k = plan->count;
    while (k > 0 && plan->places[k - 1].bytes > 0) k--;
    return k;
}

/* The next step does not fit. */
static Decision make_room(Plan* plan) {
    const int64_t needed = plan->fixed + plan->upkeep + plan->places[0].bytes + plan->largest_step;
    /* Storing everything may yet take less than a checkpoint does. */
    if (!plan->has_discarded && plan->count == 1 && needed > plan->limit &&
        (plan->is_strict || (plan->end >= 0 && plan->fixed + bytes_to_finish(plan) <= needed))) {
        plan->must_store = true;
        return act(DROP, 0);
    }
    if (plan->step > plan->run_start) {
        if (plan->is_final) {
            plan->dear_step = (double)plan->run_bytes / (double)(plan->step - plan->run_start);
            plan->is_final = false;
            plan->stop = plan->step;
        }
        return act(DISCARD, 0);
    }
    const int64_t index = ebbtide_cheapest_place(plan);
    return index > 0 ? act(DROP, index) : run(plan->step + 1, 0);
}

/* Where to stop, starting from the newest checkpoint. */
static void aim(Plan* plan) {
    const int64_t start = plan->places[plan->count - 1].step, steps = plan->end - start;
    Room room = without(plan, free_room(plan), plan->count - 1);
    if (plan->end < 0) {
        plan->stop = start + most(1, most(run_length(plan, room.bytes), start / (8 * plan->count)));
        return;
    }
    if (!plan->uses_disk && plan->disk_slots > 0 && level_of(plan, room, steps, 2) > 1) {
        plan->uses_disk = true;
        room.disk_slots += plan->disk_slots;
    }
    const int64_t level = most(1, level_of(plan, room, steps, EBBTIDE_NEVER));
    if (plan->count == 1) plan->level = level;
    const int64_t first = reach(plan, room, level - 1, steps);
    const int64_t rest = reach(plan, after_checkpoint(plan, room), level - 1, steps);
    plan->stop = start + most(0, least(first, steps - most(1, rest)));
    if (level == EBBTIDE_NEVER || first == 0) plan->stop = plan->end - 1;
}

static bool run_fits(const Plan* plan, int64_t steps) {
    return plan->step - plan->run_start + steps <= plan->longest_run &&
           run_length(plan, free_bytes(plan) - plan->run_bytes) >= steps;
}

static Decision save(const Plan* plan) {
    /* Until a step is lost the loop may still end early, with all stored. */
    const bool keeps_run = (plan->end < 0 || !plan->has_discarded) &&
                           plan->run_bytes + plan->state_bytes + plan->largest_step <= free_bytes(plan);
    return act(plan->step > plan->run_start && !keeps_run ? DISCARD : SAVE, 0);
}

/* At a stop, with the end unknown. A quarter of the memory is left for reversing the last stretch; after that
 * a new checkpoint replaces the one that is missed least. Returns RUN if it has set a later stop instead. */
static Decision stop_online(Plan* plan) {
    Room room = free_room(plan);
    const int64_t reserve = (room.bytes + plan->checkpoint_bytes) / 4;
    if (holds_checkpoint(plan, room) && after_checkpoint(plan, room).bytes >= reserve) return save(plan);
    if (!plan->uses_disk && plan->disk_slots > 0) {
        plan->uses_disk = true;
        return act(RUN, 0);
    }
    const int64_t start = plan->places[plan->count - 1].step;
    room = without(plan, room, plan->count - 1);
    const int64_t longer = level_of(plan, room, plan->step + 1 - start, EBBTIDE_NEVER);
    int64_t level = longer;
    const int64_t index = cheapest(plan, false, &level);
    if (index > 0) return act(DROP, index);
    plan->stop = most(plan->step + 1 + (plan->step - start) / 16,
                      longer < EBBTIDE_NEVER ? start + reach(plan, room, longer, EBBTIDE_NEVER) : 0);
    return act(RUN, 0);
}

/* At a stop, with the end known. Returns RUN if it has set a later stop. */
static Decision stop_offline(Plan* plan) {
    const Room room = free_room(plan);
    const int64_t left = steps_left(plan), stored = run_length(plan, room.bytes);
    if (stored >= left) {
        if (!run_fits(plan, left) && plan->step > plan->run_start) return act(DISCARD, 0);
        plan->is_final = true;
        plan->stop = EBBTIDE_NEVER;
        return act(RUN, 0);
    }
    /* Steps or states have grown since the earlier checkpoints were placed. */
    const int64_t ahead = plan->is_replay ? 0 : level_of(plan, room, left, EBBTIDE_NEVER);
    if (ahead > plan->level) {
        int64_t level = ahead - 1;
        const int64_t index = cheapest(plan, true, &level);
        if (index > 0) return act(DROP, index);
        if (ahead < EBBTIDE_NEVER) plan->level = ahead;
    }
    if (holds_checkpoint(plan, room) && plan->places[plan->count - 1].step < plan->step) return save(plan);
    plan->stop = most(plan->step + 1, plan->end - stored);
    return act(RUN, 0);
}

/* A checkpoint that has just been restored is in the way if the steps after it fit without it alone. The
 * first is the last resort, and goes only if they are sure to. */
static bool is_in_the_way(const Plan* plan) {
    const Place* top = &plan->places[plan->count - 1];
    const int64_t left = steps_left(plan), bytes = free_bytes(plan) + top->bytes;
    if (!plan->is_replay || top->step != plan->step || run_length(plan, bytes) < left) return false;
    return plan->count > 1 || (double)left * (double)plan->largest_step <= (double)bytes;
}

Decision ebbtide_decide(Plan* plan) {
    if (plan->count == 0) return decide_uncovered(plan);
    if (plan->stop < 0 && is_in_the_way(plan)) {
        plan->stop = plan->step;
        return act(DROP, plan->count - 1);
    }
    if (plan->stop < 0) {
        plan->is_final = false;
        aim(plan);
    }
    while (true) {
        if (plan->uses_disk && plan->disk_slots > 0 && lowest_in_memory(plan) < plan->count)
            return act(SPILL, lowest_in_memory(plan));
        if (plan->step < plan->stop) break;
        const Decision decision = plan->end < 0 ? stop_online(plan) : stop_offline(plan);
        if (decision.action != RUN) return decision;
    }
    if (!run_fits(plan, 1)) return make_room(plan);
    int64_t ceiling = free_bytes(plan) - plan->largest_step;
    if (!plan->is_final && plan->end >= 0 && plan->has_discarded) {
        if (plan->run_bytes > CACHED) return act(DISCARD, 0);
        ceiling = least(ceiling, CACHED);
    }
    return run(least(plan->stop, plan->run_start + plan->longest_run), ceiling);
}
