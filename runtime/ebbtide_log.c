/* The log of a time loop: entries packed one after another, each behind its size. An entry that repeats the
 * one at its place in the step before is a negated size and that one's address. */
#include "ebbtide_loop.h"

#include <string.h>

enum { LARGEST_SEGMENT = 256 << 10 };

typedef struct Segment {
    struct Segment* next;
    char *top, *end;
} Segment;

static bool is_repeat(const ebbtide_tape* state, int64_t bytes, ebbtide_tape entry) {
    if (bytes <= (int64_t)sizeof entry.begin || entry.top - entry.begin != bytes) return false;
    for (; state->begin; state = &ebbtide_top_chunk(state)->previous) {
        entry.top -= state->top - state->begin;
        if (memcmp(entry.top, state->begin, (size_t)(state->top - state->begin)) != 0) return false;
    }
    return true;
}

/* Segments hold a whole number of such entries, or nearly, so that little is left over. */
static char* take(Log* log, Scope* scope, int64_t bytes) {
    Segment* last = log->last;
    if (!last || last->end - last->top < bytes) {
        const int64_t usual = ebbtide_min(log->bytes / 4, LARGEST_SEGMENT);
        const size_t size = sizeof *last + (size_t)(ebbtide_max(1, usual / bytes) * bytes);
        Segment* segment = ebbtide_allocate_in(scope, size);
        *segment = (Segment){NULL, (char*)(segment + 1), (char*)segment + size};
        *(last ? &last->next : &log->first) = segment;
        last = log->last = segment;
    }
    last->top += bytes;
    log->cursor = (LogCursor){last, last->top};
    return last->top - bytes;
}

static ebbtide_tape* earlier_entry(Log* log, Scope* scope, int64_t step) {
    log->ordinal = step == log->step ? log->ordinal : 0;
    log->step = step;
    if (log->ordinal == log->earlier_room) {
        log->earlier_room = 2 * log->earlier_room + 2;
        log->earlier = ebbtide_grow(scope, log->earlier, (size_t)log->ordinal * sizeof *log->earlier,
                                    (size_t)log->earlier_room * sizeof *log->earlier);
    }
    if (log->ordinal == log->earlier_count) log->earlier[log->earlier_count++] = (ebbtide_tape){0};
    return &log->earlier[log->ordinal++];
}

void ebbtide_append_entry(Log* log, Scope* scope, ebbtide_tape* state, int64_t step) {
    if (state->end == state->begin) ebbtide_close_tape(state);
    const int64_t bytes = ebbtide_tape_bytes(state);
    ebbtide_tape* earlier = earlier_entry(log, scope, step);
    const bool repeats = is_repeat(state, bytes, *earlier);
    const int64_t label = repeats ? -bytes : bytes;
    const int64_t size = (int64_t)sizeof label + (repeats ? (int64_t)sizeof earlier->begin : bytes);
    char* entry = take(log, scope, size);
    log->bytes += size;
    memcpy(entry, &label, sizeof label);
    if (repeats) {
        memcpy(entry + sizeof label, (const void*)&earlier->begin, sizeof earlier->begin);
    } else {
        *earlier = ebbtide_view(entry + sizeof label, entry + size);
        ebbtide_pop_array(state, earlier->begin, bytes);
    }
    ebbtide_close_tape(state);
}

ebbtide_tape ebbtide_next_entry(Log* log) {
    LogCursor* cursor = &log->cursor;
    if (!cursor->segment || cursor->next == cursor->segment->top) {
        cursor->segment = cursor->segment ? cursor->segment->next : log->first;
        if (!cursor->segment) ebbtide_stop("a replayed step read more input than it did the first time");
        cursor->next = (char*)(cursor->segment + 1);
    }
    int64_t label = 0;
    memcpy(&label, cursor->next, sizeof label);
    char* begin = cursor->next + sizeof label;
    cursor->next = begin + (label < 0 ? (int64_t)sizeof begin : label);
    if (label < 0) memcpy((void*)&begin, begin, sizeof(char*));
    return ebbtide_view(begin, begin + (label < 0 ? -label : label));
}

void ebbtide_clear_log(Log* log) {
    for (Segment *segment = log->first, *next = NULL; segment; segment = next) {
        next = segment->next;
        ebbtide_free(segment);
    }
    ebbtide_free(log->earlier);
    *log = (Log){0};
}
