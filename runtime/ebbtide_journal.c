/* Journals: one interval of an array that grows at either end, with a saved copy of it. */
#include "ebbtide_runtime.h"

typedef struct {
    char *begin, *end; /* what has been touched; null at first */
    char* saved;       /* the copy of `begin` */
    char *room, *room_end;
    size_t element_bytes;
    int mode;
} Journal;

enum { THREADS_FROM = 1 << 17 }; /* elements */

static Journal* journal_of(int64_t handle) {
    return (Journal*)(intptr_t)handle; /* NOLINT(performance-no-int-to-ptr): Fortran holds it as an integer */
}

int64_t ebbtide_open_journal(int32_t mode, int32_t element_bytes) {
    Journal* journal = ebbtide_allocate(1, sizeof *journal);
    *journal = (Journal){.element_bytes = (size_t)element_bytes, .mode = mode};
    return (intptr_t)journal;
}

/* Leaves half the present size to spare at each end, so that growing by single elements takes linear time. */
static void make_room(Journal* journal, size_t before, size_t after) {
    const size_t bytes = (size_t)(journal->end - journal->begin);
    if (journal->room && before <= (size_t)(journal->saved - journal->room) &&
        bytes + after <= (size_t)(journal->room_end - journal->saved))
        return;
    const size_t spare = bytes / 128 * 64 + 64;
    const size_t capacity = spare + before + bytes + after + spare;
    char* room = ebbtide_allocate(1, capacity);
    ebbtide_fill(room + spare + before, journal->saved, bytes);
    ebbtide_free(journal->room);
    journal->room = room;
    journal->room_end = room + capacity;
    journal->saved = room + spare + before;
}

void ebbtide_touch(int64_t handle, const void* first, const void* last) {
    Journal* journal = journal_of(handle);
    if (!journal || (const char*)last < (const char*)first) return;
    char* const begin = (char*)first;
    char* const end = (char*)last + journal->element_bytes;
    if (!journal->begin) journal->begin = journal->end = begin;
    const size_t before = begin < journal->begin ? (size_t)(journal->begin - begin) : 0;
    const size_t after = end > journal->end ? (size_t)(end - journal->end) : 0;
    if (before == 0 && after == 0) return;

    if (journal->mode != EBBTIDE_CLEAR) {
        make_room(journal, before, after);
        ebbtide_fill(journal->saved + (journal->end - journal->begin), journal->end, after);
        journal->saved -= before;
        ebbtide_fill(journal->saved, begin, before);
    }
    if (journal->mode != EBBTIDE_RESTORE) {
        ebbtide_fill(begin, NULL, before);
        ebbtide_fill(journal->end, NULL, after);
    }
    journal->begin -= before;
    journal->end += after;
}

static void add_back(const Journal* journal) {
    const size_t count = (size_t)(journal->end - journal->begin) / journal->element_bytes;
    const int doubles = journal->element_bytes == sizeof(double);
    void* const to = journal->begin;
    const void* const from = journal->saved;
#ifdef _OPENMP
#pragma omp parallel for schedule(static) if (count >= THREADS_FROM)
#endif
    for (size_t k = 0; k < count; k++) {
        if (doubles)
            ((double*)to)[k] += ((const double*)from)[k];
        else
            ((float*)to)[k] += ((const float*)from)[k];
    }
}

void ebbtide_close_journal(int64_t handle) {
    const Journal* journal = journal_of(handle);
    if (!journal) return;
    if (journal->saved && journal->mode == EBBTIDE_RESTORE)
        ebbtide_fill(journal->begin, journal->saved, (size_t)(journal->end - journal->begin));
    if (journal->saved && journal->mode == EBBTIDE_SET_ASIDE) add_back(journal);
    ebbtide_free(journal->room);
    ebbtide_free(journal);
}
