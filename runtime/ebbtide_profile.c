/* The clocks and counters of code that was generated with --profile. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* clock_gettime */
#endif
#include "ebbtide_profile.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Reading the clock would slow down an innermost site that takes less than SHORT readings on average. After
 * PATIENCE entries of such a site, one in STRIDE is timed: a prime, so as not to keep step with a loop. */
enum { SHORT = 200, PATIENCE = 64, STRIDE = 37 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Profile* profiles;
static bool has_news;
static pid_t reporter; /* a forked child has a copy of what its parent will report */
static int64_t cost_of_clock;
static _Thread_local ProfileSheet* sheet;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

void* ebbtide_profile_memory(size_t count, size_t bytes) {
    void* memory = calloc(count ? count : 1, bytes);
    if (!memory) ebbtide_stop("out of memory for the profile");
    return memory;
}

static const char* copy_of(const char* text) {
    const size_t bytes = strlen(text) + 1;
    return memcpy(ebbtide_profile_memory(bytes, 1), text, bytes);
}

void ebbtide_profile_report(void) {
    pthread_mutex_lock(&lock);
    if (has_news && reporter == getpid()) ebbtide_write_profiles(profiles);
    has_news = false;
    pthread_mutex_unlock(&lock);
}

static void start(void) {
    reporter = getpid();
    atexit(ebbtide_profile_report);
    cost_of_clock = INT64_MAX;
    for (int k = 0; k < PATIENCE; k++) {
        const int64_t before = now(), cost = now() - before;
        if (cost < cost_of_clock) cost_of_clock = cost;
    }
}

static ProfileSheet* free_sheet(Profile* profile) {
    for (ProfileSheet* old = profile->sheets; old; old = old->next)
        if (!old->is_busy) return old;
    ProfileSheet* fresh = ebbtide_profile_memory(1, sizeof *fresh + sizeof(ProfileCell) * EBBTIDE_SWEEPS *
                                                                        (size_t)profile->sites);
    fresh->profile = profile;
    fresh->next = profile->sheets;
    return profile->sheets = fresh;
}

int32_t ebbtide_profile_open(const char* head, int32_t sites) {
    pthread_mutex_lock(&lock);
    if (!profiles) start();
    Profile** place = &profiles;
    while (*place && ((*place)->sites != sites || strcmp((*place)->head, head) != 0)) place = &(*place)->next;
    const bool is_new = !*place;
    if (is_new) {
        *place = ebbtide_profile_memory(1, sizeof(Profile));
        **place = (Profile){.head = copy_of(head),
                            .sites = sites,
                            .names = (const char**)ebbtide_profile_memory((size_t)sites, sizeof(char*))};
    }
    ProfileSheet* taken = free_sheet(*place);
    taken->is_busy = true;
    pthread_mutex_unlock(&lock);
    taken->outer = sheet;
    taken->depth = taken->ignored = 0;
    taken->frames[0] = (ProfileFrame){taken->cells, now(), 1, EBBTIDE_FORWARD};
    sheet = taken;
    return is_new;
}

static bool is_site(const ProfileSheet* own, int32_t site) { return site >= 0 && site < own->profile->sites; }

void ebbtide_profile_name(int32_t site, const char* name) {
    if (sheet && is_site(sheet, site)) sheet->profile->names[site] = copy_of(name);
}

static bool is_deaf(const ProfileSheet* own) {
    return own->ignored > 0 || (own->frames[own->depth].how & EBBTIDE_AS_A_WHOLE);
}

/* A routine's forward half does not know that it is being replayed. */
static int32_t sweep_within(const ProfileSheet* own, int32_t how) {
    const int32_t sweep = how % EBBTIDE_AS_A_WHOLE;
    return sweep == EBBTIDE_FORWARD && own->frames[own->depth].how != EBBTIDE_FORWARD ? EBBTIDE_REPLAYED
                                                                                      : sweep;
}

static bool is_sampled(const ProfileCell* cell) {
    return !cell->has_inner_sites && cell->timings >= PATIENCE &&
           cell->timed < cell->timings * SHORT * cost_of_clock;
}

void ebbtide_profile_enter(int32_t site, int32_t how) {
    ProfileSheet* own = sheet;
    if (!own) return;
    if (is_deaf(own) || own->depth + 1 == EBBTIDE_DEEPEST_SITE || !is_site(own, site)) {
        own->ignored++;
        return;
    }
    const int32_t sweep = sweep_within(own, how);
    ProfileCell* cell = &own->cells[EBBTIDE_SWEEPS * site + sweep];
    ProfileFrame* outer = &own->frames[own->depth];
    /* This site's time will be taken from the outer one, which must therefore have it. */
    if (outer->weight == 0) outer->start = now();
    outer->weight = 1;
    outer->cell->has_inner_sites = true;
    outer->cell->skipping = 0;
    ProfileFrame* frame = &own->frames[++own->depth];
    frame->cell = cell;
    frame->how = sweep | (how & EBBTIDE_AS_A_WHOLE);
    if (cell->skipping > 0) {
        cell->skipping--;
        frame->weight = 0;
        return;
    }
    frame->weight = is_sampled(cell) ? STRIDE : 1;
    frame->start = now();
}

void ebbtide_profile_leave(void) {
    ProfileSheet* own = sheet;
    if (!own) return;
    if (own->ignored > 0) {
        own->ignored--;
        return;
    }
    if (own->depth == 0) return;
    const ProfileFrame* frame = &own->frames[own->depth--];
    if (frame->weight == 0) return;
    ProfileCell* cell = frame->cell;
    const int64_t elapsed = now() - frame->start;
    /* A long entry, such as one that was interrupted, does not stand for those that were skipped. */
    const int64_t typical =
        elapsed < SHORT * cost_of_clock || frame->weight == 1 ? elapsed : cell->timed / cell->timings;
    const int64_t estimate =
        elapsed + (frame->weight - 1) * (typical > cost_of_clock ? typical - cost_of_clock : 0);
    cell->timings++;
    cell->timed += elapsed;
    cell->skipping = is_sampled(cell) ? STRIDE - 1 : 0;
    cell->nanoseconds += estimate;
    own->frames[own->depth].cell->nanoseconds -= estimate;
}

void ebbtide_profile_store(int32_t site, int32_t sweep, int64_t bytes) {
    ProfileSheet* own = sheet;
    if (own && !is_deaf(own) && is_site(own, site))
        own->cells[EBBTIDE_SWEEPS * site + sweep_within(own, sweep)].bytes += bytes;
}

void ebbtide_profile_close(void) {
    ProfileSheet* own = sheet;
    if (!own) return;
    const int64_t elapsed = now() - own->frames[0].start;
    own->cells[0].nanoseconds += elapsed;
    sheet = own->outer;
    pthread_mutex_lock(&lock);
    own->profile->calls++;
    own->profile->nanoseconds += elapsed;
    own->is_busy = false;
    has_news = true;
    pthread_mutex_unlock(&lock);
}
