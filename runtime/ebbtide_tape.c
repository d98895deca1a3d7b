/* Tapes: the slow paths, and the push and pop functions for callers that do not inline them. */
#include "ebbtide_internal.h"

#include <string.h>

/* Chunks double, so that short tapes stay in cache. */
enum { FIRST_CHUNK = 4096, LARGEST_CHUNK = 4 << 20, LARGEST_PACKED_CHUNK = 64 << 10, POOL_HEADER = 64 };

_Thread_local Packing ebbtide_packing;

#define INSTANTIATE(NAME, PUSHED, POPPED)                                                                    \
    extern inline void ebbtide_push_##NAME(ebbtide_tape* tape, PUSHED value);                                \
    extern inline POPPED ebbtide_pop_##NAME(ebbtide_tape* tape);
INSTANTIATE(double, double, double)
INSTANTIATE(float, float, float)
INSTANTIATE(long, int64_t, int64_t)
INSTANTIATE(int, int32_t, int32_t)
INSTANTIATE(short, int16_t, int16_t)
INSTANTIATE(byte, int8_t, int8_t)
INSTANTIATE(pointer, const void*, void*)
extern inline void ebbtide_prefetch(const void* row, int64_t bytes);

/* Fortran pops into an argument. A wrapper in Fortran would make that two calls. */
void ebbtide_pop_into_double(ebbtide_tape* tape, double* value) { *value = ebbtide_pop_double(tape); }
void ebbtide_pop_into_float(ebbtide_tape* tape, float* value) { *value = ebbtide_pop_float(tape); }
void ebbtide_pop_into_long(ebbtide_tape* tape, int64_t* value) { *value = ebbtide_pop_long(tape); }
void ebbtide_pop_into_int(ebbtide_tape* tape, int32_t* value) { *value = ebbtide_pop_int(tape); }
void ebbtide_pop_into_short(ebbtide_tape* tape, int16_t* value) { *value = ebbtide_pop_short(tape); }
void ebbtide_pop_into_byte(ebbtide_tape* tape, int8_t* value) { *value = ebbtide_pop_byte(tape); }

static bool is_view(const ebbtide_tape* tape) { return tape->end == tape->begin; }

void ebbtide_add_chunk(ebbtide_tape* tape, size_t bytes) {
    if (is_view(tape)) *tape = (ebbtide_tape){0};
    Chunk* chunk = ebbtide_allocate(1, bytes);
    *chunk = (Chunk){*tape, ebbtide_tape_slack(tape) + POOL_HEADER + (int64_t)sizeof *chunk};
    tape->top = tape->begin = (char*)(chunk + 1);
    tape->end = (char*)chunk + bytes;
}

void ebbtide_next_chunk(ebbtide_tape* tape) {
    const size_t doubled = 2 * ((size_t)(tape->end - tape->begin) + sizeof(Chunk));
    const size_t most = ebbtide_packing.chunk_bytes ? LARGEST_PACKED_CHUNK : LARGEST_CHUNK;
    ebbtide_add_chunk(tape, doubled < FIRST_CHUNK ? FIRST_CHUNK : doubled < most ? doubled : most);
}

static void drop_chunk(ebbtide_tape* tape) {
    const Chunk* chunk = ebbtide_top_chunk(tape);
    if (is_view(tape)) {
        *tape = ebbtide_view(chunk->previous.begin, chunk->previous.top);
        return;
    }
    *tape = chunk->previous;
    ebbtide_free(chunk);
}

void ebbtide_settle_tape(ebbtide_tape* tape) {
    while (tape->begin && tape->top == tape->begin) drop_chunk(tape);
}

void ebbtide_previous_chunk(ebbtide_tape* tape) {
    ebbtide_settle_tape(tape);
    if (!tape->begin) ebbtide_stop("a derivative popped more than it pushed");
}

void ebbtide_close_tape(ebbtide_tape* tape) {
    while (!is_view(tape)) drop_chunk(tape);
    *tape = (ebbtide_tape){0};
}

int64_t ebbtide_tape_bytes(const ebbtide_tape* tape) {
    int64_t bytes = 0;
    for (; !is_view(tape); tape = &ebbtide_top_chunk(tape)->previous) bytes += tape->top - tape->begin;
    return bytes;
}

static void add_chunk_for(ebbtide_tape* tape, size_t bytes) {
    const size_t most = ebbtide_packing.chunk_bytes, whole = bytes + sizeof(Chunk);
    if (!most || whole <= LARGEST_PACKED_CHUNK)
        ebbtide_next_chunk(tape);
    else
        ebbtide_add_chunk(tape, ebbtide_round_down(whole < most ? whole : most));
}

void ebbtide_push_array(ebbtide_tape* tape, const void* first, int64_t bytes) {
    if (bytes > 0 && ebbtide_packing.chunk_bytes) {
        ebbtide_packing.room -= bytes;
        if (ebbtide_packing.room < 0) {
            ebbtide_packing.skipped += bytes;
            return;
        }
    }
    const DeviceHooks* device = ebbtide_device;
    for (int64_t done = 0; done < bytes;) {
        if (tape->top == tape->end) add_chunk_for(tape, (size_t)(bytes - done));
        const int64_t part = bytes - done < tape->end - tape->top ? bytes - done : tape->end - tape->top;
        const char* from = (const char*)first + done;
        if (!device || !device->save(tape->top, from, (size_t)part, ebbtide_packing.chunk_bytes > 0))
            ebbtide_fill(tape->top, from, (size_t)part);
        tape->top += part;
        done += part;
    }
}

void ebbtide_pop_array(ebbtide_tape* tape, void* first, int64_t bytes) {
    const DeviceHooks* device = ebbtide_device;
    while (bytes > 0) {
        if (tape->top == tape->begin) ebbtide_previous_chunk(tape);
        const int64_t part = bytes < tape->top - tape->begin ? bytes : tape->top - tape->begin;
        tape->top -= part;
        bytes -= part;
        if (device && device->restore((char*)first + bytes, tape->top, (size_t)part)) continue;
        /* An array that has not changed may be a constant, in memory that cannot be written. */
        if (memcmp((char*)first + bytes, tape->top, (size_t)part) != 0)
            ebbtide_fill((char*)first + bytes, tape->top, (size_t)part);
    }
}

void ebbtide_push_bytes(ebbtide_tape* tape, const void* record, size_t bytes) {
    if ((uintptr_t)tape->end - (uintptr_t)tape->top < bytes) ebbtide_next_chunk(tape);
    memcpy(tape->top, record, bytes);
    tape->top += bytes;
}

void ebbtide_pop_bytes(ebbtide_tape* tape, void* record, size_t bytes) {
    if (tape->top == tape->begin) ebbtide_previous_chunk(tape);
    tape->top -= bytes;
    memcpy(record, tape->top, bytes);
}
