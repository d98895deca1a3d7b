/* The table of mirrors, by host address, and the transfers that keep both sides right. */
#include "ebbtide_device_internal.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 64 };

static Mirror** table;
static size_t mirror_count, table_room;

static void* checked(void* block) {
    if (!block) ebbtide_device_fail("out of memory for the table of arrays on the device");
    return block;
}

/* Of the first mirror that ends after `address`. */
static size_t place_of(const char* address) {
    size_t low = 0;
    for (size_t high = mirror_count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (table[middle]->span.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Mirror* ebbtide_find_mirror(Span span) {
    const size_t k = place_of(span.begin);
    return ebbtide_length(span) > 0 && k < mirror_count && table[k]->span.begin < span.end ? table[k] : NULL;
}

static void enter(Mirror* mirror) {
    if (mirror_count == table_room) {
        table_room = 2 * table_room + 16;
        table = (Mirror**)checked(realloc((void*)table, table_room * sizeof(Mirror*)));
    }
    const size_t k = place_of(mirror->span.begin);
    memmove((void*)(table + k + 1), (void*)(table + k), (mirror_count++ - k) * sizeof(Mirror*));
    table[k] = mirror;
}

static void leave(const Mirror* mirror) {
    const size_t k = place_of(mirror->span.begin);
    memmove((void*)(table + k), (void*)(table + k + 1), (--mirror_count - k) * sizeof(Mirror*));
}

static Mirror* new_mirror(Span span) {
    Mirror* mirror = checked(calloc(1, sizeof *mirror));
    mirror->span = span;
    mirror->skew = ebbtide_backend_in_use->copy ? (uintptr_t)span.begin % ALIGNMENT : 0;
    return mirror;
}

Mirror* ebbtide_add_mirror(Span span) {
    Mirror* mirror = new_mirror(span);
    enter(mirror);
    return mirror;
}

void ebbtide_drop_mirror(Mirror* mirror) {
    leave(mirror);
    if (mirror->buffer) ebbtide_return_buffer(mirror->buffer);
    free(mirror->snapshot);
    free(mirror);
}

void ebbtide_move_mirror(Mirror* mirror, char* begin) {
    leave(mirror);
    mirror->span = (Span){begin, begin + ebbtide_length(mirror->span)};
    enter(mirror);
}

void ebbtide_forget_span(Span span) {
    for (Mirror* mirror = NULL; (mirror = ebbtide_find_mirror(span));) ebbtide_drop_mirror(mirror);
}

static Span overlap(Span a, Span b) {
    return (Span){a.begin > b.begin ? a.begin : b.begin, a.end < b.end ? a.end : b.end};
}

static void upload(Mirror* mirror, Span span) {
    const size_t bytes = ebbtide_length(span);
    if (bytes == 0) return;
    const char* from = span.begin;
    if (mirror->snapshot) from = memcpy(mirror->snapshot + (span.begin - mirror->span.begin), from, bytes);
    ebbtide_schedule(&(Use){mirror->buffer, true}, 1, true);
    ebbtide_backend_in_use->upload(mirror->buffer->memory, ebbtide_offset_in(mirror, span.begin), from,
                                   bytes);
    ebbtide_counts.uploads++;
    ebbtide_counts.bytes_to_device += (int64_t)bytes;
    ebbtide_trace("%zu bytes to the device, from %p", bytes, (void*)span.begin);
}

void ebbtide_download(Mirror* mirror, Span span) {
    const size_t bytes = ebbtide_length(span);
    if (bytes == 0) return;
    char* to = mirror->snapshot ? checked(malloc(bytes)) : span.begin;
    ebbtide_schedule(&(Use){mirror->buffer, false}, 1, true);
    ebbtide_backend_in_use->download(to, mirror->buffer->memory, ebbtide_offset_in(mirror, span.begin),
                                     bytes);
    ebbtide_counts.downloads++;
    ebbtide_counts.bytes_to_host += (int64_t)bytes;
    ebbtide_trace("%zu bytes to the host, at %p", bytes, (void*)span.begin);
    if (to == span.begin) return;
    char* before = mirror->snapshot + (span.begin - mirror->span.begin);
    for (size_t k = 0; k < bytes; k++)
        if (to[k] != before[k]) span.begin[k] = before[k] = to[k];
    free(to);
}

static void give_buffer(Mirror* mirror) {
    mirror->buffer = ebbtide_take_buffer(mirror->span.begin, ebbtide_offset_in(mirror, mirror->span.end));
}

void ebbtide_refresh(Mirror* mirror) {
    const ebbtide_backend* backend = ebbtide_backend_in_use;
    if (!mirror->buffer) give_buffer(mirror);
    if (mirror->loans > 0 && !mirror->snapshot)
        mirror->snapshot = checked(malloc(ebbtide_length(mirror->span)));
    if (mirror->starts_zero && backend->zero)
        backend->zero(mirror->buffer->memory, mirror->buffer->bytes,
                      ebbtide_schedule(&(Use){mirror->buffer, true}, 1, false));
    else if (mirror->starts_zero)
        mirror->stale = mirror->span;
    upload(mirror, mirror->stale);
    mirror->starts_zero = false;
    mirror->stale = (Span){NULL, NULL};
}

static void bring_part_back(Mirror* mirror, Span part, bool writes) {
    if (writes) part = ebbtide_hull(mirror->stale, part);
    if (mirror->has_changed && ebbtide_length(mirror->stale) == 0) {
        ebbtide_download(mirror, part);
    } else if (mirror->has_changed) {
        ebbtide_download(mirror, overlap(part, (Span){mirror->span.begin, mirror->stale.begin}));
        ebbtide_download(mirror, overlap(part, (Span){mirror->stale.end, mirror->span.end}));
    }
    if (ebbtide_covers(part, mirror->span)) mirror->has_changed = false;
    if (writes) mirror->stale = part;
}

void ebbtide_bring_back(Span span, bool writes) {
    for (Mirror* mirror = NULL; (mirror = ebbtide_find_mirror(span)); span.begin = mirror->span.end)
        if (!mirror->is_checkpoint) bring_part_back(mirror, overlap(span, mirror->span), writes);
}

/* Copies the old mirrors on the device, and fills the gaps between them from the host. */
static void take_over(Mirror* whole) {
    give_buffer(whole);
    char* done = whole->span.begin;
    for (Mirror* old = NULL; (old = ebbtide_find_mirror(whole->span)); ebbtide_drop_mirror(old)) {
        if (!old->buffer) continue;
        ebbtide_refresh(old);
        upload(whole, (Span){done, old->span.begin});
        const Use uses[] = {{whole->buffer, true}, {old->buffer, false}};
        ebbtide_backend_in_use->copy(whole->buffer->memory, ebbtide_offset_in(whole, old->span.begin),
                                     old->buffer->memory, old->skew, ebbtide_length(old->span),
                                     ebbtide_schedule(uses, 2, false));
        ebbtide_counts.bytes_within_device += (int64_t)ebbtide_length(old->span);
        whole->has_changed |= old->has_changed;
        done = old->span.end;
    }
    upload(whole, (Span){done, whole->span.end});
}

Mirror* ebbtide_mirror_of(Span span) {
    Mirror* first = ebbtide_find_mirror(span);
    /* A declared shape may reach beyond the array that it is given. */
    if (first && (ebbtide_covers(first->span, span) || (first->is_whole && first->span.begin <= span.begin)))
        return first;
    for (Mirror* old = first; old; old = ebbtide_find_mirror((Span){old->span.end, span.end}))
        span = ebbtide_hull(span, old->span);
    Mirror* whole = new_mirror(span);
    if (first && ebbtide_backend_in_use->copy) {
        take_over(whole);
    } else {
        ebbtide_bring_back(span, false);
        ebbtide_forget_span(span);
        whole->stale = span;
    }
    enter(whole);
    return whole;
}
