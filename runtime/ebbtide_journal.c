/* Journals: one interval of an array that grows at either end, with a saved copy of it; or, for
 * scattered elements, a hash table of short stretches. */
#include "ebbtide_internal.h"

#include <string.h>

enum { STRETCH = 64 }; /* elements */

typedef struct Stretch {
    struct Stretch* next;
    char* begin;
    uint64_t touched; /* a bit for each element */
    char saved[];
} Stretch;

typedef struct {
    Touchable head;
    char *begin, *end; /* what has been touched; null at first */
    char* saved;       /* the copy of `begin` */
    char *room, *room_end;
    int mode;
    Stretch** buckets; /* null for an interval */
    size_t bucket_count, stretch_count;
} Journal;

enum { THREADS_FROM = 1 << 17 }; /* elements */

/* Beside the journal, for it outlives the step of a time loop that touches it. */
static void* allocate_for(const Journal* journal, size_t bytes) {
    return ebbtide_allocate_in(ebbtide_scope_of(journal), bytes);
}

static void new_buckets(Journal* journal, size_t count) {
    journal->bucket_count = count;
    journal->buckets = (Stretch**)allocate_for(journal, count * sizeof(Stretch*));
    ebbtide_fill((void*)journal->buckets, NULL, count * sizeof(Stretch*));
}

static Stretch** bucket_of(const Journal* journal, const char* begin) {
    return &journal->buckets[((uint64_t)(uintptr_t)begin * 0x9E3779B97F4A7C15u >> 24) &
                             (journal->bucket_count - 1)];
}

static void insert(Journal* journal, Stretch* stretch) {
    Stretch** const bucket = bucket_of(journal, stretch->begin);
    stretch->next = *bucket;
    *bucket = stretch;
}

static void add_buckets(Journal* journal) {
    Stretch** const old = journal->buckets;
    const size_t count = journal->bucket_count;
    new_buckets(journal, 4 * count);
    for (size_t k = 0; k < count; k++)
        for (Stretch *stretch = old[k], *next = NULL; stretch; stretch = next) {
            next = stretch->next;
            insert(journal, stretch);
        }
    ebbtide_free((void*)old);
}

static Stretch* stretch_at(Journal* journal, char* begin) {
    for (Stretch* stretch = *bucket_of(journal, begin); stretch; stretch = stretch->next)
        if (stretch->begin == begin) return stretch;
    if (++journal->stretch_count > journal->bucket_count) add_buckets(journal);
    Stretch* const stretch = allocate_for(journal, sizeof *stretch + STRETCH * journal->head.element_bytes);
    stretch->begin = begin;
    stretch->touched = 0;
    insert(journal, stretch);
    return stretch;
}

static void touch_scattered(Touchable* head, char* element, char* end) {
    Journal* journal = (Journal*)head;
    const size_t bytes = journal->head.element_bytes;
    while (element < end) {
        size_t k = (uintptr_t)element / bytes % STRETCH;
        Stretch* const stretch = stretch_at(journal, element - k * bytes);
        for (; k < STRETCH && element < end; k++, element += bytes) {
            if (stretch->touched >> k & 1) continue;
            stretch->touched |= (uint64_t)1 << k;
            memcpy(stretch->saved + k * bytes, element, bytes);
            if (journal->mode != EBBTIDE_RESTORE) memset(element, 0, bytes);
        }
    }
}

static void give_back(const Journal* journal, void* element, const void* saved) {
    if (journal->mode == EBBTIDE_RESTORE)
        memcpy(element, saved, journal->head.element_bytes);
    else if (journal->head.element_bytes == sizeof(double))
        *(double*)element += *(const double*)saved;
    else
        *(float*)element += *(const float*)saved;
}

static void close_scattered(const Journal* journal) {
    const size_t bytes = journal->head.element_bytes;
    for (size_t bucket = 0; bucket < journal->bucket_count; bucket++)
        for (Stretch *stretch = journal->buckets[bucket], *next = NULL; stretch; stretch = next) {
            for (size_t k = 0; k < STRETCH && journal->mode != EBBTIDE_CLEAR; k++)
                if (stretch->touched >> k & 1)
                    give_back(journal, stretch->begin + k * bytes, stretch->saved + k * bytes);
            next = stretch->next;
            ebbtide_free(stretch);
        }
    ebbtide_free((void*)journal->buckets);
}

/* Leaves half the present size to spare at each end, so that growing by single elements takes linear time. */
static void make_room(Journal* journal, size_t before, size_t after) {
    const size_t bytes = (size_t)(journal->end - journal->begin);
    if (journal->room && before <= (size_t)(journal->saved - journal->room) &&
        bytes + after <= (size_t)(journal->room_end - journal->saved))
        return;
    const size_t spare = bytes / 128 * 64 + 64;
    const size_t capacity = spare + before + bytes + after + spare;
    char* room = allocate_for(journal, capacity);
    ebbtide_fill(room + spare + before, journal->saved, bytes);
    ebbtide_free(journal->room);
    journal->room = room;
    journal->room_end = room + capacity;
    journal->saved = room + spare + before;
}

static void touch_interval(Touchable* head, char* begin, char* end) {
    Journal* journal = (Journal*)head;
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

int64_t ebbtide_open_journal(int32_t mode, int32_t element_bytes) {
    Journal* journal = ebbtide_allocate(1, sizeof *journal);
    const bool is_scattered = element_bytes < 0;
    *journal = (Journal){.head = {is_scattered ? touch_scattered : touch_interval,
                                  (size_t)(is_scattered ? -element_bytes : element_bytes)},
                         .mode = mode};
    if (is_scattered) new_buckets(journal, 64);
    return (intptr_t)journal;
}

void ebbtide_touch(int64_t handle, const void* first, const void* last) {
    Touchable* journal = ebbtide_from_handle(handle);
    if (journal && (const char*)last >= (const char*)first)
        journal->touch(journal, (char*)first, (char*)last + journal->element_bytes);
}

static void add_back(const Journal* journal) {
    const size_t count = (size_t)(journal->end - journal->begin) / journal->head.element_bytes;
    const int doubles = journal->head.element_bytes == sizeof(double);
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
    const Journal* journal = ebbtide_from_handle(handle);
    if (!journal) return;
    if (journal->saved && journal->mode == EBBTIDE_RESTORE)
        ebbtide_fill(journal->begin, journal->saved, (size_t)(journal->end - journal->begin));
    if (journal->saved && journal->mode == EBBTIDE_SET_ASIDE) add_back(journal);
    if (journal->buckets) close_scattered(journal);
    ebbtide_free(journal->room);
    ebbtide_free(journal);
}
