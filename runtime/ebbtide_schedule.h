/* Which steps of a time loop are stored, and where checkpoints stand. Every decision is made here, from the
 * numbers in a Plan alone: processes that agree on those agree on the schedule.
 *
 * Memory holds a stack of checkpoints, and a run of stored steps that ends at the present one. */
#ifndef EBBTIDE_SCHEDULE_H
#define EBBTIDE_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

#define EBBTIDE_NEVER (INT64_MAX / 4)

typedef struct {
    int64_t step;  /* holds the state before this */
    int64_t bytes; /* in memory */
    struct Checkpoint* contents;
} Place;

typedef struct {
    /* Measured, in bytes. */
    int64_t limit;
    int64_t fixed;    /* what nothing can free */
    int64_t upkeep;   /* what checkpoints bring with them: the log and copies */
    int64_t expected; /* more of that is to come */
    int64_t run_bytes, checkpoint_bytes;
    int64_t largest_step, state_bytes; /* 0 before the first */
    double mean_step;
    int64_t disk_slots; /* how many more checkpoints the disk holds */

    int64_t step;      /* about to begin */
    int64_t run_start; /* the first step of the run */
    int64_t end;       /* the step to stop before; -1 if unknown */
    int64_t longest_run;
    Place* places;
    int64_t count;
    bool is_replay, has_discarded;
    bool is_eager;  /* a checkpoint is due whether or not it will be needed */
    bool is_strict; /* the limit was asked for */

    /* The schedule's own. */
    int64_t stop; /* where the present advance ends; -1 after a checkpoint is taken or restored */
    int64_t level;
    double dear_step; /* the mean of a run that did not fit */
    bool is_final;    /* the run is meant to reach `end` */
    bool must_store;  /* there is no room for a checkpoint */
    bool uses_disk;
} Plan;

typedef struct {
    enum {
        RUN,     /* until step `until`, or until the run passes `ceiling` bytes */
        DISCARD, /* the run */
        SAVE,    /* a checkpoint, and then run one step */
        DROP,    /* checkpoint `index` */
        SPILL    /* checkpoint `index` to disk */
    } action;
    int64_t index, until, ceiling;
} Decision;

/* What to do next. The caller does it, updates the plan, and asks again until a step is to run. */
Decision ebbtide_decide(Plan* plan);
/* The limit under which the rest of the loop would be stored, or at least its next step if that is unknown.
 */
int64_t ebbtide_wanted_bytes(const Plan* plan);
/* The checkpoint in memory, never the first, that is missed least; 0 if there is none. */
int64_t ebbtide_cheapest_place(const Plan* plan);

#endif
