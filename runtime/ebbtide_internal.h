/* What the runtime's files share about the pool, tapes and journals. Generated code does not use it. */
#ifndef EBBTIDE_INTERNAL_H
#define EBBTIDE_INTERNAL_H

#include "ebbtide_runtime.h"

#include <stdatomic.h>
#include <stdbool.h>

/* For locks that are held briefly and seldom wanted twice. Zero is free. */
static inline void ebbtide_lock(atomic_int* lock) {
    while (atomic_exchange_explicit(lock, 1, memory_order_acquire)) continue;
}
static inline void ebbtide_unlock(atomic_int* lock) { atomic_store_explicit(lock, 0, memory_order_release); }

/* A scope is a pool block that owns the blocks allocated in it: freeing it frees them. Scopes nest. */
typedef struct Scope {
    struct Header* blocks; /* the newest first */
    atomic_int* lock;      /* another thread may free a block */
    int64_t bytes;         /* of its blocks, with their rounding and with inner scopes */
    int64_t peak;          /* of `bytes`, until its owner resets it */
    int64_t clock;         /* counts the blocks that have entered */
    /* If not 0, the pool keeps no more for reuse than would bring `bytes` to this. */
    int64_t ceiling;
    /* If not 0, `relieve` is called before `bytes` passes this. */
    int64_t alarm;
    void (*relieve)(struct Scope* scope, int64_t bytes);
    void (*finish)(struct Scope* scope); /* may be null; called as it is freed */
} Scope;

/* Where this thread's new blocks go; may be null. */
extern _Thread_local Scope* ebbtide_scope;

/* A block of `bytes` in `outer` that starts with an empty scope. */
void* ebbtide_new_scope(Scope* outer, size_t bytes);
Scope* ebbtide_scope_of(const void* block);
void* ebbtide_allocate_in(Scope* scope, size_t bytes);
/* Frees `block`, which may be null, for one in `scope` that starts with its first `used` bytes. */
void* ebbtide_grow(Scope* scope, void* block, size_t used, size_t bytes);
/* Counts bytes that no block holds yet. */
void ebbtide_charge(Scope* scope, int64_t bytes);
/* Frees all its blocks but `spared`, which is null, or in it or in an inner scope. */
void ebbtide_empty_scope(Scope* scope, const void* spared);
/* `to` may be null. */
void ebbtide_move_blocks(Scope* from, Scope* to);
/* Does `address` lie in a block that entered after the scope's clock read `since`? */
bool ebbtide_is_recent(const Scope* scope, int64_t since, const void* address);
/* The most that is at most `bytes` and that the pool does not round up. */
size_t ebbtide_round_down(size_t bytes);
/* The largest block in the scope itself. */
size_t ebbtide_largest_block(const Scope* scope);

/* During a reprieve, the older blocks that this thread frees stay as they are, or are zeroed again if they
 * were allocated so. They are freed at its end. Reprieves nest. */
typedef struct Reprieve {
    struct Reprieve* outer;
    int depth;
    void** blocks;
    size_t count, capacity;
} Reprieve;
void ebbtide_begin_reprieve(Reprieve* inner);
void ebbtide_end_reprieve(void);

/* While this is not 0, time loops store every step, since they will be reversed more than once. */
extern _Thread_local int ebbtide_storing_all;

/* Starts each chunk of a tape. */
typedef struct {
    ebbtide_tape previous;
    int64_t overhead; /* of this chunk and those before it: what the pool counts and no value can use */
} Chunk;

static inline Chunk* ebbtide_top_chunk(const ebbtide_tape* tape) {
    return tape->begin ? (Chunk*)tape->begin - 1 : NULL;
}

/* What the pool counts for the tape, less its values. */
static inline int64_t ebbtide_tape_slack(const ebbtide_tape* tape) {
    return tape->begin ? ebbtide_top_chunk(tape)->overhead + (tape->end - tape->top) : 0;
}

/* A tape that reads values which others own: popping frees nothing. It has `end == begin`, and counts as
 * empty once it has been popped. */
static inline ebbtide_tape ebbtide_view(char* begin, char* top) { return (ebbtide_tape){top, begin, begin}; }

/* Starts a chunk in a block of `bytes`. */
void ebbtide_add_chunk(ebbtide_tape* tape, size_t bytes);
/* Frees empty chunks at the top. */
void ebbtide_settle_tape(ebbtide_tape* tape);
int64_t ebbtide_tape_bytes(const ebbtide_tape* tape);

/* While a checkpoint is pushed, arrays get chunks that fit them, since nothing will follow. */
typedef struct {
    size_t chunk_bytes; /* the largest; 0 at other times */
    int64_t room;       /* arrays beyond this are not copied, but counted in `skipped` */
    int64_t skipped;
} Packing;
extern _Thread_local Packing ebbtide_packing;

/* Starts every kind of journal. */
typedef struct Touchable {
    void (*touch)(struct Touchable* journal, char* begin, char* end);
    size_t element_bytes;
} Touchable;

/* The ranks that run a derivative together. Loops reach MPI through this alone, and so link without it.
 * The calls with a `where` need every rank. */
typedef struct {
    int (*size)(void); /* 0 if time loops are not to be shared */
    /* The least `wish`, which is not negative; or -1 if the ranks have come from different places. */
    int32_t (*meet)(const char* where, int64_t occasion, int32_t wish);
    void (*find_most)(const char* where, double* values, int count);
    uint64_t (*add_up)(const char* where, uint64_t value);
    void (*synchronise)(const char* where);
    bool (*has_taken_any_source)(void);
    /* Adds up to 0 over the team if no request is open and every message has been received. */
    uint64_t (*in_flight)(void);
    /* A replay repeats the choices that were made since a checkpoint's mark, until it passes -1. */
    int64_t (*mark_choices)(void);
    void (*repeat_choices)(int64_t mark);
    int64_t (*choice_bytes)(void);
} Team;
/* Both are null until a derivative that passes messages begins. The second ends all ranks. */
extern const Team* ebbtide_team;
extern void (*ebbtide_abort)(void);

/* Memory whose values may be on a device. The pool and the tapes reach it through this alone. */
typedef struct {
    void (*forget)(const void* block, size_t bytes);
    void (*zeroed)(const void* block, size_t bytes);
    /* To and from a tape. Each returns whether it has made the copy on the device, or else readies the host
     * for it. */
    bool (*save)(void* to, const void* from, size_t bytes, bool may_stay);
    bool (*restore)(void* to, const void* from, size_t bytes);
    /* Of a tape's values: the host is about to read them; it has moved them. */
    void (*fetch)(const void* values, size_t bytes);
    void (*moved)(void* to, const void* from, size_t bytes);
    int64_t (*free_bytes)(void);
} DeviceHooks;
/* Null unless code for a device is running. */
extern const DeviceHooks* _Atomic ebbtide_device;

/* How the standard makes every Fortran descriptor start. */
typedef struct {
    const char* address;
    size_t length;
} Descriptor;

static inline void* ebbtide_from_handle(int64_t handle) {
    return (void*)(intptr_t)handle; /* NOLINT(performance-no-int-to-ptr): Fortran holds it as an integer */
}

#endif
