/* Tapes: the slow paths, and the push and pop functions for callers that do not inline them. */
#include "ebbtide_runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A chunk starts with the tape as it was before it. Chunks double, so that short tapes stay in cache. */
enum { FIRST_CHUNK = 4096, LARGEST_CHUNK = 4 << 20 };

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

void ebbtide_next_chunk(ebbtide_tape* tape) {
    size_t bytes = tape->begin ? 2 * ((size_t)(tape->end - tape->begin) + sizeof *tape) : FIRST_CHUNK;
    if (bytes > LARGEST_CHUNK) bytes = LARGEST_CHUNK;
    ebbtide_tape* chunk = ebbtide_allocate(1, bytes);
    *chunk = *tape;
    tape->top = tape->begin = (char*)(chunk + 1);
    tape->end = (char*)chunk + bytes;
}

static void drop_chunk(ebbtide_tape* tape) {
    const ebbtide_tape* chunk = (const ebbtide_tape*)tape->begin - 1;
    *tape = *chunk;
    ebbtide_free(chunk);
}

void ebbtide_previous_chunk(ebbtide_tape* tape) {
    if (tape->begin) drop_chunk(tape);
    if (tape->begin) return;
    fputs("ebbtide: a derivative popped more than it pushed\n", stderr);
    exit(EXIT_FAILURE);
}

void ebbtide_close_tape(ebbtide_tape* tape) {
    while (tape->begin) drop_chunk(tape);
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
