/* The parts of a time loop, one section for each file. Generated code does not use it. */
#ifndef EBBTIDE_LOOP_H
#define EBBTIDE_LOOP_H

#include "ebbtide_internal.h"
#include "ebbtide_schedule.h"

static inline int64_t ebbtide_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t ebbtide_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* ebbtide_budget.c: the settings. */

typedef struct {
    enum { BUDGET_DEFAULT, BUDGET_GIVEN, BUDGET_LEAST } kind;
    int64_t bytes;
} Budget;

typedef struct {
    char text[16];
} SizeText;

/* `memory` is from --memory, or 0. */
Budget ebbtide_budget(int64_t memory);
/* What this process may take, by the files under `root`, which is "" but in tests. */
int64_t ebbtide_free_memory(const char* root);
/* Null if there is none. `*bytes` is 0 if no size was given. */
const char* ebbtide_disk_folder(int64_t* bytes);
bool ebbtide_wants_reports(void);
/* As --memory takes it, rounded up. */
SizeText ebbtide_size_text(int64_t bytes);
__attribute__((noreturn, format(printf, 1, 2))) void ebbtide_fail(const char* format, ...);

/* ebbtide_disk.c: tapes in a file. */

typedef struct Extent {
    struct Extent* next;
    int64_t offset, bytes;
} Extent;

typedef struct {
    const char* folder; /* null if the disk is not to be used */
    int64_t limit, size;
    Extent* holes;
    int file; /* open if `size` is not 0 */
} Disk;

/* Leaves `taken` bytes to other loops. */
Disk ebbtide_find_disk(int64_t taken);
int64_t ebbtide_disk_slots(const Disk* disk, int64_t bytes);
/* Null if the disk's limit leaves no place of `bytes`. */
Extent* ebbtide_write_tape(Disk* disk, Scope* scope, const ebbtide_tape* tape, int64_t bytes,
                           const char* where);
ebbtide_tape ebbtide_read_tape(const Disk* disk, const Extent* extent, const char* where);
void ebbtide_close_disk(Disk* disk);

/* ebbtide_log.c: input that replays need again. */

typedef struct {
    struct Segment* segment; /* null before the first entry */
    char* next;
} LogCursor;

typedef struct {
    struct Segment *first, *last;
    LogCursor cursor; /* for writing, and later for reading */
    int64_t bytes;
    ebbtide_tape* earlier; /* the entries of the last step that had any */
    int64_t earlier_count, earlier_room, step, ordinal;
} Log;

/* Empties `state`. */
void ebbtide_append_entry(Log* log, Scope* scope, ebbtide_tape* state, int64_t step);
ebbtide_tape ebbtide_next_entry(Log* log);
void ebbtide_clear_log(Log* log);

/* ebbtide_regions.c: the memory that loop journals have found. */

typedef struct {
    struct Node* nodes;
    struct Piece* pieces; /* in the order of their first touch */
    int32_t node_count, node_room, root, spare, recent;
    int64_t count, room, bytes;
    ebbtide_tape saved;
} Region;

typedef struct {
    Region overwritten, read;
    int64_t first_bytes; /* of values at their first touch, which only checkpoints need */
    ebbtide_tape first_values;
} Regions;

typedef struct Loop Loop;
int64_t ebbtide_regions_upkeep(const Regions* regions);
/* Returns the bytes that it pushed, for ebbtide_restore_regions. */
int64_t ebbtide_save_regions(Regions* regions, ebbtide_tape* state);
void ebbtide_restore_regions(const Regions* regions, ebbtide_tape* state, int64_t bytes);
void ebbtide_forget_first_values(Regions* regions);
/* These three push on tapes in the present scope. */
void ebbtide_save_read(Regions* regions);
void ebbtide_enter_past(Regions* regions);
void ebbtide_leave_past(Regions* regions);

/* ebbtide_checkpoints.c: the stack of checkpoints. */

/* For the step that has just begun. One that had no room is only measured. */
void ebbtide_push_checkpoint(Loop* loop, ebbtide_tape* state);
void ebbtide_drop_checkpoint(Loop* loop, int64_t index);
void ebbtide_spill_checkpoint(Loop* loop, int64_t index);
/* Of the newest. It serves until the next of these calls, or until the loop's `loaded` is closed. */
ebbtide_tape ebbtide_restore_checkpoint(Loop* loop);
int64_t ebbtide_checkpoint_bytes(int64_t values);

/* ebbtide_ledger.c: how the loops of one call share the budget. */

typedef struct Ledger Ledger;
/* `step_so_far` is what the step of the outer loop, if there is one, has stored. */
void ebbtide_join_ledger(Loop* loop, int64_t memory, int64_t step_so_far);
/* Sets the loop's limit, after others have made room for `wanted` bytes as far as is fair. */
void ebbtide_claim(Loop* loop, int64_t wanted);
/* Notes what the loop holds, and ends the program later if that cannot fit. */
void ebbtide_account(Loop* loop);
/* At the end of a sweep that lost no step: is it too small to be worth replaying for a later loop? */
bool ebbtide_should_stay_stored(const Loop* loop);
/* What it would take, if the budget is too small; otherwise 0. */
int64_t ebbtide_least_budget(const Loop* loop);
void ebbtide_await_reverse(Loop* loop);
void ebbtide_start_reverse(Loop* loop);
void ebbtide_leave_ledger(Loop* loop);

/* ebbtide_agreement.c: one schedule for the ranks of a loop that passes messages. */

typedef struct {
    bool is_shared;

    /* The same on all ranks. Sizes are in parts of a rank's room. */
    int64_t step_bytes, state_bytes, disk_slots, longest_run;
    int64_t last_meeting, next_meeting, next_decision;
    int64_t setbacks;  /* how often a checkpoint proved useless */
    int64_t spilled;   /* so many of the oldest checkpoints count as on disk */
    bool is_covered;   /* the first checkpoint has been taken */
    bool is_alone;     /* it stores every step, and meets no more */
    bool is_abandoned; /* some rank's budget is too small */
    bool has_race;     /* a receive from any source could take the next step's message */
    bool is_strict, keeps_run;

    /* This rank's. */
    uint64_t crossings,
        lost_crossings; /* what was in flight between steps of the run, and of discarded ones */
    int64_t choices_before, choice_bytes;
    bool is_held, is_too_small;
    const char* hindrance; /* why steps stay stored; may be null */
    Place* places;         /* for the schedule; while the loop waits, those at the end of the sweep */
    int64_t place_count, place_room;
} Agreement;

/* Before every step. Returns whether a checkpoint is due. */
bool ebbtide_follow_team(Loop* loop, ebbtide_tape* tape);
/* Returns whether steps may run again. */
bool ebbtide_end_team_sweep(Loop* loop, ebbtide_tape* tape);
void ebbtide_remember_places(Loop* loop);
void ebbtide_start_team_reverse(Loop* loop, ebbtide_tape* tape);

/* ebbtide_loop.c */

void ebbtide_drop_checkpoints_from(Loop* loop, int64_t step);
/* The steps so far will never run again. */
void ebbtide_make_permanent(Loop* loop, ebbtide_tape* tape);
void ebbtide_discard_run(Loop* loop, ebbtide_tape* tape);

struct Loop {
    Scope kept;    /* everything of the loop's, and so `run` */
    Scope* run;    /* what the steps of the run have left */
    Scope* stored; /* and those that stay for good; may be null */
    Plan plan;
    enum { SWEEPING, WAITING, REVERSING, REWINDING, REPLAYING } phase;

    /* Steps begin without a decision within these. */
    int64_t until, ceiling;
    int64_t reversible;  /* steps from this one on are reversed without a look */
    int64_t origin;      /* what the run measures when it is empty */
    int64_t step_clock;  /* of `run`, as the step began */
    ebbtide_tape mark;   /* where the run starts */
    Chunk* last_chunk;   /* where it ends, while the loop waits */
    Scope* around;       /* the caller's, during a replay */
    int64_t base;        /* steps before this stay stored */
    int64_t swept_bytes; /* of the steps of the first sweep before the run */
    int64_t first_state, pushed_state, passing_bytes;
    size_t chunk_bytes;
    int64_t holds;
    bool is_held, keeps_present, has_replays, is_in_past, is_shed;

    int64_t place_room;
    ebbtide_tape loaded; /* a checkpoint from the disk */
    Disk disk;
    Log log;
    Regions regions;
    Agreement team;

    Loop* outer; /* in whose step it runs */
    Ledger* ledger;
    Loop *earlier, *next_donor; /* in the ledger */
    Budget budget;
    int64_t held, others, floor, disk_share;
    bool has_inner, is_guest, is_doomed;
    int64_t most_checkpoints; /* from a directive, in place of the budget; or 0 */
    bool keeps_no_step;

    ebbtide_loop_report report;
    char where[];
};

#endif
