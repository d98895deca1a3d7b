/* The log of choices: which message a wildcard matched, which request was first, whether a test succeeded.
 * It starts with the first checkpoint, and serves all loops, since a replay repeats the loops within it. */
#include "ebbtide_mpi_internal.h"

/* A mark is an entry's index, and in these low bits how many of its repeats have been read. */
enum { REPEAT_BITS = 20, MOST_REPEATS = (1 << REPEAT_BITS) - 1 };

typedef struct {
    Choice choice;
    int32_t repeats; /* a program may test in vain a million times */
} Entry;

static LIST(Entry) entries;
static int64_t sealed; /* so many entries may not be repeated further */
static int64_t epoch, cursor = -1;

bool ebbtide_mpi_is_replaying(void) { return cursor >= 0; }

Choice ebbtide_mpi_recall(void) {
    const int64_t index = cursor >> REPEAT_BITS;
    if (index >= entries.count) ebbtide_mpi_fail("a replayed step makes more MPI calls than it did at first");
    if ((++cursor & MOST_REPEATS) == entries.items[index].repeats) cursor = (index + 1) << REPEAT_BITS;
    return entries.items[index].choice;
}

void ebbtide_mpi_note(Choice choice) {
    if (epoch == 0) return;
    Entry* last = entries.count > sealed ? &entries.items[entries.count - 1] : NULL;
    if (last && last->choice.first == choice.first && last->choice.second == choice.second &&
        last->repeats < MOST_REPEATS)
        last->repeats++;
    else
        *APPEND(entries) = (Entry){choice, 1};
}

int64_t ebbtide_mpi_leave_blank(void) {
    if (epoch == 0) return -1;
    *APPEND(entries) = (Entry){{MPI_PROC_NULL, 0}, 1};
    sealed = entries.count;
    return entries.count - 1;
}

void ebbtide_mpi_fill_blank(int64_t blank, Choice choice) {
    if (blank >= 0) entries.items[blank].choice = choice;
}

int64_t ebbtide_mpi_epoch(void) { return epoch; }

int64_t ebbtide_mpi_mark_choices(void) {
    epoch++;
    sealed = entries.count;
    return cursor >= 0 ? cursor : entries.count << REPEAT_BITS;
}

void ebbtide_mpi_repeat_choices(int64_t mark) { cursor = mark; }

int64_t ebbtide_mpi_choice_bytes(void) { return entries.room * (int64_t)sizeof(Entry); }

void ebbtide_mpi_forget_choices(void) {
    RELEASE(entries);
    sealed = epoch = 0;
    cursor = -1;
}
