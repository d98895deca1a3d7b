/* Ebbtide's runtime: pooled storage, tapes and journals.
 * Any thread may call any function, but a tape or a journal serves one thread at a time. */
#ifndef EBBTIDE_RUNTIME_H
#define EBBTIDE_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The pool keeps freed blocks, since touching fresh pages costs as much as a stencil.
 * Blocks are aligned to 64 bytes and never null. A negative count is an empty array.
 * When memory runs out, the program ends with a message. */
void* ebbtide_allocate(int64_t count, size_t element_bytes);
void* ebbtide_allocate_zeroed(int64_t count, size_t element_bytes);
/* Does nothing for null. */
void ebbtide_free(const void* block);
/* Zeros for an array whose extent is not known. They reach as far either way as memory could, and only the
 * pages that are touched cost anything. */
void* ebbtide_reserve(void);
void ebbtide_unreserve(void* middle);
/* Gives the kept blocks back to the system, but for about 128 KB that each other thread has at hand. */
void ebbtide_trim(void);
size_t ebbtide_bytes_in_use(void);
size_t ebbtide_bytes_kept(void);
/* Copies, or zeroes if `from` is null, with all threads where that pays. */
void ebbtide_fill(void* to, const void* from, size_t bytes);

/* Closing a scope frees the blocks that this thread has allocated since it opened it, and that are left. */
void ebbtide_open_scope(void);
void ebbtide_close_scope(void);

/* Ends the program with this message. */
__attribute__((noreturn)) void ebbtide_stop(const char* message);

/* A stack of values, in chunks from the pool. All zeros is an empty tape. */
typedef struct ebbtide_tape {
    char* top;
    char* begin; /* of the current chunk's values */
    char* end;
} ebbtide_tape;

/* Frees what is left on the tape, which can then be used again. */
void ebbtide_close_tape(ebbtide_tape* tape);
/* A record of at most 1024 bytes; it is popped with the size that it was pushed with. */
void ebbtide_push_bytes(ebbtide_tape* tape, const void* record, size_t bytes);
void ebbtide_pop_bytes(ebbtide_tape* tape, void* record, size_t bytes);
void ebbtide_next_chunk(ebbtide_tape* tape);
void ebbtide_previous_chunk(ebbtide_tape* tape);

/* Defines ebbtide_push_NAME(tape, value) and ebbtide_pop_NAME(tape). */
#define EBBTIDE_TAPE_OF(NAME, PUSHED, POPPED)                                                                \
    inline void ebbtide_push_##NAME(ebbtide_tape* tape, PUSHED value) {                                      \
        if (__builtin_expect((uintptr_t)tape->end - (uintptr_t)tape->top < sizeof value, 0))                 \
            ebbtide_next_chunk(tape);                                                                        \
        char* const slot = tape->top;                                                                        \
        __builtin_memcpy(slot, (const void*)&value, sizeof value);                                           \
        tape->top = slot + sizeof value;                                                                     \
    }                                                                                                        \
    inline POPPED ebbtide_pop_##NAME(ebbtide_tape* tape) {                                                   \
        POPPED value;                                                                                        \
        if (__builtin_expect(tape->top == tape->begin, 0)) ebbtide_previous_chunk(tape);                     \
        tape->top -= sizeof value;                                                                           \
        __builtin_memcpy((void*)&value, tape->top, sizeof value);                                            \
        return value;                                                                                        \
    }
EBBTIDE_TAPE_OF(double, double, double)
EBBTIDE_TAPE_OF(float, float, float)
EBBTIDE_TAPE_OF(long, int64_t, int64_t)
EBBTIDE_TAPE_OF(int, int32_t, int32_t)
EBBTIDE_TAPE_OF(short, int16_t, int16_t)
EBBTIDE_TAPE_OF(byte, int8_t, int8_t)
EBBTIDE_TAPE_OF(pointer, const void*, void*)

/* A journal looks after one array whose extent is known only from its accesses. It covers the smallest
 * interval that holds all touches, and treats each element once on entry and once when it is closed. */
enum ebbtide_journal_mode {
    EBBTIDE_RESTORE,  /* saves it; puts it back */
    EBBTIDE_CLEAR,    /* zeroes it; nothing */
    EBBTIDE_SET_ASIDE /* saves and zeroes it; adds it back, as a float or a double */
};
/* With `element_bytes` negated, it covers the touched elements alone, wherever they lie. */
int64_t ebbtide_open_journal(int32_t mode, int32_t element_bytes);
/* Both ends are included. Does nothing for journal 0, or if `last` lies before `first`. */
void ebbtide_touch(int64_t journal, const void* first, const void* last);
/* Does nothing for journal 0. */
void ebbtide_close_journal(int64_t journal);

#ifdef __cplusplus
}
#endif
#endif
