/* The pool's free lists by size class, in arenas that threads seldom share. Only ebbtide_pool.c includes it.
 */
#ifndef EBBTIDE_ARENAS_H
#define EBBTIDE_ARENAS_H

#include "ebbtide_internal.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum {
    LINE = 64,
    CLASSES = 4 * 50,       /* four to each doubling, from one line up */
    THREAD_ARENAS = 64,     /* for small blocks; one more holds all the large ones */
    LARGE = 256 * 1024,     /* from here on, blocks are shared between threads and staggered */
    HUGE_PAGE = 2 << 20,    /* from here on, blocks ask for huge pages */
    STAGGER = 4096 + 576,   /* moves a block to other cache sets at every level */
    ALWAYS_KEPT = 4 << 20,  /* bytes that an arena may keep, however little was ever in use */
    SPARE_CLASSES = 25,     /* up to a tape's first chunk */
    MOST_SPARE = 128 * 1024 /* bytes that a thread keeps at hand */
};

/* Lies just before the bytes that the caller sees. */
typedef struct Header {
    struct Header* next;  /* among the free blocks of its size, or those of its scope */
    struct Header** link; /* what points at it in its scope */
    struct Arena* arena;
    void* base;
    Scope* scope;
    int64_t entered; /* by its scope's clock */
    int16_t size_class;
    int16_t reprieves; /* how many were open when it was allocated */
    bool is_scope, is_zeroed, is_reprieved;
} Header;

typedef struct Arena {
    _Alignas(LINE) pthread_mutex_t lock;
    size_t in_use, peak, kept;
    uint64_t clock;
    Header* free_blocks[CLASSES];
    uint64_t last_used[CLASSES];
    /* Small blocks that the arena's first thread freed and takes again without the lock. They count as in
     * use. */
    Header* spares[SPARE_CLASSES];
    _Atomic size_t spare_bytes;
    atomic_int scopes_lock;
} Arena;

static Arena arenas[THREAD_ARENAS + 1];
static Arena* const shared_arena = &arenas[THREAD_ARENAS];
static unsigned threads_seen; /* under the shared arena's lock */
static _Thread_local Arena* own_arena;
static _Thread_local Arena* arena_with_spares; /* its own, if it was the first there */
static pthread_once_t started = PTHREAD_ONCE_INIT;

static void start(void) {
    for (int k = 0; k <= THREAD_ARENAS; k++) pthread_mutex_init(&arenas[k].lock, NULL);
}

static size_t bytes_of_class(int size_class) {
    return (size_t)(4 + size_class % 4) * (LINE / 4) << size_class / 4;
}

static int class_of(size_t bytes) {
    if (bytes <= LINE) return 0;
    const int doublings = 63 - __builtin_clzll((bytes - 1) / LINE);
    return 4 * doublings + (int)(((bytes - 1) >> doublings) / (LINE / 4)) - 3;
}

static Arena* arena_for(size_t bytes) {
    if (!own_arena) {
        pthread_once(&started, start);
        pthread_mutex_lock(&shared_arena->lock);
        own_arena = &arenas[threads_seen % THREAD_ARENAS];
        if (threads_seen++ < THREAD_ARENAS) arena_with_spares = own_arena;
        pthread_mutex_unlock(&shared_arena->lock);
    }
    return bytes < LARGE ? own_arena : shared_arena;
}

/* Frees the sizes that were not asked for longest, until `limit` bytes are left. */
static void evict(Arena* arena, size_t limit) {
    while (arena->kept > limit) {
        int oldest = -1;
        for (int c = 0; c < CLASSES; c++)
            if (arena->free_blocks[c] && (oldest < 0 || arena->last_used[c] < arena->last_used[oldest]))
                oldest = c;
        while (arena->kept > limit && arena->free_blocks[oldest]) {
            const Header* header = arena->free_blocks[oldest];
            arena->free_blocks[oldest] = header->next;
            arena->kept -= bytes_of_class(oldest);
            free(header->base);
        }
    }
}

static size_t spare_bytes(Arena* arena) {
    return atomic_load_explicit(&arena->spare_bytes, memory_order_relaxed);
}

static Header* take_spare(int size_class) {
    Arena* arena = arena_with_spares;
    Header* header = arena && size_class < SPARE_CLASSES ? arena->spares[size_class] : NULL;
    if (!header) return NULL;
    arena->spares[size_class] = header->next;
    atomic_store_explicit(&arena->spare_bytes, spare_bytes(arena) - bytes_of_class(size_class),
                          memory_order_relaxed);
    return header;
}

static int keep_as_spare(Header* header) {
    Arena* arena = header->arena;
    if (arena != arena_with_spares || header->size_class >= SPARE_CLASSES || spare_bytes(arena) >= MOST_SPARE)
        return 0;
    header->next = arena->spares[header->size_class];
    arena->spares[header->size_class] = header;
    atomic_store_explicit(&arena->spare_bytes, spare_bytes(arena) + bytes_of_class(header->size_class),
                          memory_order_relaxed);
    return 1;
}

static void return_block(Header* header) {
    Arena* arena = header->arena;
    const size_t bytes = bytes_of_class(header->size_class);
    pthread_mutex_lock(&arena->lock);
    header->next = arena->free_blocks[header->size_class];
    arena->free_blocks[header->size_class] = header;
    arena->in_use -= bytes;
    arena->kept += bytes;
    pthread_mutex_unlock(&arena->lock);
}

static void empty_arenas(void) {
    for (int size_class = 0; size_class < SPARE_CLASSES; size_class++)
        for (Header* spare = take_spare(size_class); spare; spare = take_spare(size_class))
            return_block(spare);
    pthread_once(&started, start);
    for (Arena* arena = arenas; arena <= shared_arena; arena++) {
        pthread_mutex_lock(&arena->lock);
        evict(arena, 0);
        arena->peak = arena->in_use;
        pthread_mutex_unlock(&arena->lock);
    }
}

static size_t total(int of_kept) {
    size_t bytes = 0;
    pthread_once(&started, start);
    for (Arena* arena = arenas; arena <= shared_arena; arena++) {
        pthread_mutex_lock(&arena->lock);
        bytes += of_kept ? arena->kept + spare_bytes(arena) : arena->in_use - spare_bytes(arena);
        pthread_mutex_unlock(&arena->lock);
    }
    return bytes;
}

/* Counts a block as in use. Null if none is kept, and then take_fresh must follow. */
static Header* take_kept(int size_class) {
    const size_t bytes = bytes_of_class(size_class);
    Arena* arena = arena_for(bytes);
    pthread_mutex_lock(&arena->lock);
    arena->in_use += bytes;
    if (arena->in_use > arena->peak) arena->peak = arena->in_use;
    arena->last_used[size_class] = ++arena->clock;
    Header* header = arena->free_blocks[size_class];
    if (header) {
        arena->free_blocks[size_class] = header->next;
        arena->kept -= bytes;
    } else {
        /* However sizes change, an arena holds at most twice what was ever in use at once. */
        evict(arena, 2 * arena->peak - arena->in_use + ALWAYS_KEPT);
    }
    pthread_mutex_unlock(&arena->lock);
    return header;
}

/* Frees kept blocks of any size until `allowed` bytes are left, and returns the bytes freed. The arena that
 * serves `bytes` has the first claim. */
static size_t make_way(size_t bytes, size_t allowed) {
    Arena* const both[] = {arena_for(bytes), bytes < LARGE ? shared_arena : own_arena};
    size_t freed = 0;
    for (int k = 0; k < 2; k++) {
        pthread_mutex_lock(&both[k]->lock);
        freed += both[k]->kept;
        evict(both[k], allowed);
        freed -= both[k]->kept;
        allowed -= both[k]->kept;
        pthread_mutex_unlock(&both[k]->lock);
    }
    return freed;
}

static Header* new_block(int size_class) {
    static atomic_uint serial;
    const size_t bytes = bytes_of_class(size_class);
    const size_t offset = LINE + (bytes < LARGE ? 0 : (size_t)(serial++ % 32) * STAGGER);
    void* base = NULL;
    if (posix_memalign(&base, bytes < HUGE_PAGE ? LINE : HUGE_PAGE, offset + bytes) != 0) return NULL;
#ifdef MADV_HUGEPAGE
    if (bytes >= HUGE_PAGE) madvise(base, offset + bytes, MADV_HUGEPAGE);
#endif
    Header* header = (Header*)((char*)base + offset) - 1;
    *header = (Header){.arena = arena_for(bytes), .base = base, .size_class = (int16_t)size_class};
    return header;
}

/* malloc, too, keeps what is freed. */
static void release_pages(size_t freed) {
    static _Thread_local size_t unreleased;
    unreleased += freed;
    if (unreleased < ALWAYS_KEPT) return;
    unreleased = 0;
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

/* Leaves the arenas at most `allowed` bytes to keep. Null if there is no memory. */
static Header* take_fresh(int size_class, size_t allowed) {
    const size_t freed = allowed == SIZE_MAX ? 0 : make_way(bytes_of_class(size_class), allowed);
    Header* header = new_block(size_class);
    if (!header) {
        empty_arenas();
        header = new_block(size_class);
    }
    release_pages(freed);
    return header;
}

#endif
