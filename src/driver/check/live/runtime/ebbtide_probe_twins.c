/* In C and C++ the derivative of a structure is a copy of the memory that it reaches. That needs no
 * constructor, and keeps what its pointers share. */
#define _GNU_SOURCE
#include "ebbtide_probe.h"
#include "ebbtide_probe_script.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As a real the pattern is of ordinary size, so that an addition shows. */
enum { GUARD = 1024, PATTERN = 0x3F, ALIGNMENT = 64 };

static struct twin {
    char *start, *copy;
    size_t bytes;
    int is_copy;
}* twins;
static size_t count;

void ebbtide_probe_add_twin(char* start, int64_t bytes, int is_copy) {
    if ((count & (count + 1)) == 0) twins = realloc(twins, 2 * (count + 1) * sizeof *twins);
    char* room = calloc(1, (size_t)bytes + 2 * GUARD + ALIGNMENT);
    if (!twins || !room) {
        fputs("ebbtide: out of memory for the derivatives\n", stderr);
        _exit(126);
    }
    char* copy = room + GUARD + ((uintptr_t)start - (uintptr_t)room) % ALIGNMENT;
    memset(copy - GUARD, PATTERN, GUARD);
    memset(copy + bytes, PATTERN, GUARD);
    if (is_copy) memcpy(copy, start, (size_t)bytes);
    twins[count++] = (struct twin){start, copy, (size_t)bytes, is_copy};
}

/* A pointer may lie just past its block. */
static char* find(const volatile void* place) {
    size_t low = 0, high = count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if ((uintptr_t)twins[middle].start <= (uintptr_t)place)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0) return NULL;
    const size_t offset = (uintptr_t)place - (uintptr_t)twins[low - 1].start;
    return offset <= twins[low - 1].bytes ? twins[low - 1].copy + offset : NULL;
}

void* ebbtide_probe_twin(const volatile void* place) { return find(place); }

void ebbtide_probe_relocate(void) {
    for (const struct twin* twin = twins; twin < twins + count; twin++)
        for (size_t at = -(uintptr_t)twin->start % sizeof(void*);
             twin->is_copy && at + sizeof(void*) <= twin->bytes; at += sizeof(void*)) {
            void** word = (void**)(twin->copy + at);
            if (find(*word)) *word = find(*word);
        }
}

int64_t ebbtide_probe_overrun(void) {
    for (const struct twin* twin = twins; twin < twins + count; twin++)
        for (size_t k = 0; k < GUARD; k++)
            if (*(twin->copy - 1 - k) != PATTERN || twin->copy[twin->bytes + k] != PATTERN)
                return (intptr_t)twin->start;
    return 0;
}
