/* Ebbtide's runtime: pooled storage, tapes, journals and checkpoints.
 * Any thread may call any function, but a tape, a journal or a loop serves one thread at a time. */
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
/* Element `first` begins a cache line. Elements take 4 or 8 bytes. */
void* ebbtide_allocate_aligned(int64_t count, size_t element_bytes, int32_t first, int32_t is_zeroed);
/* Does nothing for null. */
void ebbtide_free(const void* block);
/* Zeros for an array whose extent is not known. They reach as far either way as memory could, and only the
 * pages that are touched cost anything. */
void* ebbtide_reserve(void);
void ebbtide_unreserve(void* middle);
/* Likewise a table of 2,048 pointers, each to zeros that reach 1 GB either way. */
void* ebbtide_reserve_rows(void);
void ebbtide_unreserve_rows(void* table);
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
/* Any size; `bytes` <= 0 is nothing. */
void ebbtide_push_array(ebbtide_tape* tape, const void* first, int64_t bytes);
void ebbtide_pop_array(ebbtide_tape* tape, void* first, int64_t bytes);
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

/* A row of a stored array is about to be read, and later those after it. Asks the processor for one of
 * those; it needs no help with long rows. No memory is read, so there need be none. GCC would
 * drop a call, for having no effect. */
__attribute__((always_inline)) inline void ebbtide_prefetch(const void* row, int64_t bytes) {
    const int64_t line = 64, longest = 2048, ahead = 4 * bytes < longest ? 4 * bytes : longest;
    if (bytes > longest) return;
    for (int64_t at = ahead; at < ahead + bytes; at += line)
        __builtin_prefetch(
            (const void*)((uintptr_t)row + (uintptr_t)at)); /* NOLINT(performance-no-int-to-ptr) */
}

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

/* The most that the time loops of a derivative may store, from the next call on. It overrides EBBTIDE_MEMORY
 * and --memory; 0 undoes that. */
void ebbtide_set_memory(int64_t bytes);
/* Lets checkpoints take up to `bytes` in `folder`; 0 is half of the free space. It overrides EBBTIDE_DISK and
 * EBBTIDE_DISK_SIZE; a null or empty folder undoes that. Call it while no derivative runs. */
void ebbtide_set_disk(const char* folder, int64_t bytes);

typedef struct ebbtide_loop_report {
    int64_t steps;
    int64_t recomputed;  /* how often steps ran beyond their first time */
    int64_t checkpoints; /* how many were taken */
    int64_t step_bytes;  /* the most that a step stored */
    int64_t state_bytes; /* the largest checkpoint */
    int64_t budget_bytes;
    int64_t peak_bytes; /* with the loops that awaited their reverse meanwhile */
    int64_t disk_bytes;
} ebbtide_loop_report;
/* Of the time loop that this thread finished reversing last; zeros if there is none. */
void ebbtide_last_loop(ebbtide_loop_report* report);

/* Time loops. A step always stores, on the tape and in pool blocks of this thread that its reverse frees.
 * ebbtide_begin_step discards the steps that are not wanted. Loops may nest, and follow each other.
 *
 *     loop = ebbtide_open_loop(&tape, steps, memory, "f.c:12", 0);
 *     for (each step) {
 *         if (ebbtide_begin_step(loop, &tape)) { PUSH STATE; ebbtide_keep_checkpoint(loop, &state); }
 *         STEP;
 *     }
 *     ebbtide_end_sweep(loop, &tape);
 *     ...
 *     for (each step, reversed) {
 *         while (ebbtide_must_replay(loop, &tape)) {
 *             if (ebbtide_rewind(loop, &state)) POP STATE;
 *             if (ebbtide_begin_step(loop, &tape)) { PUSH STATE; ebbtide_keep_checkpoint(loop, &state); }
 *             STEP number ebbtide_step_number(loop);
 *         }
 *         REVERSE OF STEP;
 *     }
 *     ebbtide_close_loop(loop);
 *
 * `steps` is an upper bound, or -1. `memory` is from --memory, or 0. With `keeps_present`, room is left for a
 * copy of the state that the caller makes if there are replays. The tape `state` needs no closing. Loop 0
 * stores every step. */
int64_t ebbtide_open_loop(ebbtide_tape* tape, int64_t steps, int64_t memory, const char* where,
                          int32_t keeps_present);
int32_t ebbtide_begin_step(int64_t loop, ebbtide_tape* tape);
void ebbtide_keep_checkpoint(int64_t loop, ebbtide_tape* state);
/* At the end of a step of the first sweep: if that step allocated the block around `address`, then it and the
 * steps before it stay stored. Ends the program if some were discarded already. */
void ebbtide_hold(int64_t loop, const void* address);
void ebbtide_end_sweep(int64_t loop, ebbtide_tape* tape);
/* May steps run again? The answer stands from the end of the sweep. */
int32_t ebbtide_has_replays(int64_t loop);
int32_t ebbtide_must_replay(int64_t loop, ebbtide_tape* tape);
int32_t ebbtide_rewind(int64_t loop, ebbtide_tape* state);
/* From 0: the step that has just begun. */
int64_t ebbtide_step_number(int64_t loop);
void ebbtide_close_loop(int64_t loop);
/* The log of a loop's input: a step of the first sweep records the contents of `state`, and its replays
 * recall them in the same order, and pop all of them. */
void ebbtide_record(int64_t loop, ebbtide_tape* state);
void ebbtide_recall(int64_t loop, ebbtide_tape* state);
/* A journal for memory of unknown extent, which the first sweep touches before it overwrites or reads it.
 * Replays find it as the first sweep did, and closing the loop undoes their changes. The loop closes it. */
int64_t ebbtide_loop_journal(int64_t loop, int32_t is_overwritten, int32_t element_bytes);
/* Before the first step: whatever the budget, the loop stores one step and holds at most `count` checkpoints.
 * With 0 it holds one, and does not keep even its last step. */
void ebbtide_limit_checkpoints(int64_t loop, int64_t count);

/* Fixed-point loops. `first` and `last` are elements, both included, in either order.
 *
 * ebbtide_put_back restores all that was kept since a 0 was pushed as a long. */
void ebbtide_keep(ebbtide_tape* tape, int32_t element_bytes, const void* first, const void* last);
void ebbtide_put_back(ebbtide_tape* tape);
/* Its address, as a number. */
int64_t ebbtide_locate(const void* element);

/* What is stored between ebbtide_store_all(1) and ebbtide_store_all(0) can be reversed many times. Each
 * reading starts with ebbtide_reread, and the first must be whole. What they free is freed at the end. */
void ebbtide_store_all(int32_t begins);
int64_t ebbtide_begin_rereading(ebbtide_tape* tape);
void ebbtide_reread(int64_t rereading, ebbtide_tape* tape);
void ebbtide_end_rereading(int64_t rereading, ebbtide_tape* tape);

/* The test that a derivative's iteration has converged. Arrays are announced during the first round, and
 * scalars after each; each of `groups` has a scale of its own. `passes` is what the original loop took, and a
 * limit of 0 is the default. ebbtide_has_converged follows each round, and ends the program if it never will.
 */
enum ebbtide_iteration_flag {
    EBBTIDE_TANGENT = 1,
    EBBTIDE_SINGLE = 2,  /* it computes in single precision */
    EBBTIDE_MAY_IDLE = 4 /* a round might skip its work */
};
/* To watch one of several directions, add EBBTIDE_GAP to the role for each of the others. */
enum ebbtide_role { EBBTIDE_PARAMETER, EBBTIDE_ITERATED, EBBTIDE_LISTED, EBBTIDE_GAP = 4 };
int64_t ebbtide_open_iteration(const char* where, int32_t flags, int32_t groups, int64_t passes,
                               double reduction, double residual, int64_t most_rounds);
void ebbtide_watch(int64_t iteration, int32_t group, int32_t role, int32_t element_bytes, const void* first,
                   const void* last);
void ebbtide_watch_value(int64_t iteration, int32_t group, int32_t role, double value);
int32_t ebbtide_has_converged(int64_t iteration);
void ebbtide_close_iteration(int64_t iteration);

/* Code that was generated with --profile. The report is written when the program ends, and by this; it covers
 * all calls that have returned. */
void ebbtide_profile_report(void);
/* Begins a call of a derivative. If the answer is not 0, each of its `sites` is to be named. */
int32_t ebbtide_profile_open(const char* head, int32_t sites);
void ebbtide_profile_name(int32_t site, const char* name);
/* With EBBTIDE_AS_A_WHOLE added to its sweep, a site is charged with those that are entered within it. */
enum ebbtide_profile_sweep { EBBTIDE_FORWARD, EBBTIDE_REPLAYED, EBBTIDE_REVERSE, EBBTIDE_AS_A_WHOLE = 4 };
void ebbtide_profile_enter(int32_t site, int32_t how);
void ebbtide_profile_leave(void);
void ebbtide_profile_store(int32_t site, int32_t sweep, int64_t bytes);
void ebbtide_profile_close(void);

/* Code that was generated with --flush-denormals. Pairs nest. */
void ebbtide_flush_denormals(void);
void ebbtide_restore_denormals(void);

/* Code that was generated with --tunable. The first names elements that the kernel being captured may use;
 * the second gives the distance between two, in elements. */
void ebbtide_capture_array(const void* array, int64_t first, int64_t last, int32_t element_bytes);
int64_t ebbtide_stride(const void* element, const void* next, int32_t element_bytes);

#ifdef __cplusplus
}
#endif
#endif
