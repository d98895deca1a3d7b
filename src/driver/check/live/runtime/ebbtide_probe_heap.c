/* Follows the program's allocations, which give the sizes that its pointers do not declare. They start as
 * zeros, so that what the program never sets does no harm. */
#include "ebbtide_probe_script.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* block, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void* block);

enum { BUCKETS = 1 << 18 };

static struct entry {
    struct entry* next;
    const void* block;
    size_t bytes;
}* buckets[BUCKETS];
static char lock;
static int is_over;

static struct entry** enter(const void* block) {
    while (__atomic_test_and_set(&lock, __ATOMIC_ACQUIRE)) {
    }
    return &buckets[((uintptr_t)block * UINT64_C(0x9E3779B97F4A7C15) >> 40) % BUCKETS];
}

static void leave(void) { __atomic_clear(&lock, __ATOMIC_RELEASE); }

static void* remember(void* block, size_t bytes) {
    struct entry* entry = block && !is_over ? __libc_malloc(sizeof *entry) : NULL;
    if (!entry) return block;
    struct entry** bucket = enter(block);
    *entry = (struct entry){*bucket, block, bytes};
    *bucket = entry;
    leave();
    return block;
}

/* Returns its size. */
static size_t forget(const void* block) {
    if (!block || is_over) return 0;
    struct entry** link = enter(block);
    while (*link && (*link)->block != block) link = &(*link)->next;
    struct entry* entry = *link;
    if (entry) *link = entry->next;
    leave();
    const size_t bytes = entry ? entry->bytes : 0;
    __libc_free(entry);
    return bytes;
}

void ebbtide_probe_note_heap(void) {
    is_over = 1;
    enter(NULL);
    for (int k = 0; k < BUCKETS; k++)
        for (const struct entry* entry = buckets[k]; entry; entry = entry->next)
            ebbtide_probe_note(&(struct ebbtide_note){EBBTIDE_BLOCK, .address = (intptr_t)entry->block,
                                                      .bytes = (int64_t)entry->bytes});
    leave();
}

static void* aligned(size_t alignment, size_t bytes) {
    void* block = __libc_memalign(alignment, bytes);
    if (block && !is_over) memset(block, 0, bytes);
    return remember(block, bytes);
}

/* Weak, since the program may have an allocator of its own. */
#define REPLACES __attribute__((weak))

REPLACES void* malloc(size_t bytes) {
    return is_over ? __libc_malloc(bytes) : remember(__libc_calloc(1, bytes), bytes);
}

REPLACES void* calloc(size_t count, size_t bytes) {
    return remember(__libc_calloc(count, bytes), count * bytes);
}

REPLACES void* realloc(void* old, size_t bytes) {
    const size_t kept = forget(old);
    char* block = __libc_realloc(old, bytes);
    if (!block && bytes > 0) remember(old, kept);
    if (block && !is_over && (kept > 0 || !old) && bytes > kept) memset(block + kept, 0, bytes - kept);
    return remember(block, bytes);
}

REPLACES void free(void* block) {
    forget(block);
    __libc_free(block);
}

REPLACES void* memalign(size_t alignment, size_t bytes) { return aligned(alignment, bytes); }
REPLACES void* aligned_alloc(size_t alignment, size_t bytes) { return aligned(alignment, bytes); }

REPLACES int posix_memalign(void** place, size_t alignment, size_t bytes) {
    if (alignment < sizeof(void*) || (alignment & (alignment - 1)) != 0) return EINVAL;
    void* block = aligned(alignment, bytes);
    if (!block) return ENOMEM;
    *place = block;
    return 0;
}
