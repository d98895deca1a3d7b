/* What the profiler's two files share. Generated code does not use it. */
#ifndef EBBTIDE_PROFILE_H
#define EBBTIDE_PROFILE_H

#include "ebbtide_internal.h"

enum { EBBTIDE_SWEEPS = 3, EBBTIDE_DEEPEST_SITE = 128 };

/* One site in one sweep. */
typedef struct {
    int64_t nanoseconds; /* without those of the sites inside it */
    int64_t bytes;
    int64_t timings, timed; /* how many entries were timed, and their sum */
    int32_t skipping;       /* entries until the next that is timed */
    bool has_inner_sites;
} ProfileCell;

typedef struct {
    ProfileCell* cell;
    int64_t start;
    int32_t weight; /* how many entries this one stands for; 0 if it is not timed */
    int32_t how;
} ProfileFrame;

/* Each call in progress has a sheet to itself, and so takes no lock while it runs. */
typedef struct ProfileSheet {
    struct ProfileSheet *next, *outer;
    struct Profile* profile;
    bool is_busy;
    int depth, ignored;
    ProfileFrame frames[EBBTIDE_DEEPEST_SITE];
    ProfileCell cells[];
} ProfileSheet;

/* Of one derivative. */
typedef struct Profile {
    struct Profile* next;
    const char* head;
    int32_t sites;
    const char** names;
    int64_t calls, nanoseconds;
    ProfileSheet* sheets;
} Profile;

void ebbtide_write_profiles(const Profile* profiles);
void* ebbtide_profile_memory(size_t count, size_t bytes);

#endif
