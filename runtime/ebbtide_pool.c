/* The storage that generated code asks for, and the scopes that own it. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* madvise and posix_memalign */
#endif
#include "ebbtide_arenas.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PIECE = 256 * 1024 }; /* bytes that a thread fills at a time */

const Team* ebbtide_team;
void (*ebbtide_abort)(void);
const DeviceHooks* _Atomic ebbtide_device;
_Thread_local Scope* ebbtide_scope;
_Thread_local int ebbtide_storing_all;
static _Thread_local Reprieve* reprieve;

static _Noreturn void end_program(void) {
    if (ebbtide_abort) ebbtide_abort();
    exit(EXIT_FAILURE);
}

static _Noreturn void out_of_memory(double bytes) {
    fprintf(stderr, "ebbtide: out of memory: a derivative needs %.0f more bytes, with %zu in use\n", bytes,
            ebbtide_bytes_in_use());
    end_program();
}

/* An aligned array begins within the first line of its block. */
static Header* header_of(const void* block) {
    return (Header*)((const char*)block - (uintptr_t)block % LINE) - 1;
}

Scope* ebbtide_scope_of(const void* block) { return header_of(block)->scope; }

static int64_t weight_of(const Header* header) {
    return LINE + (int64_t)bytes_of_class(header->size_class) +
           (header->is_scope ? ((const Scope*)(header + 1))->bytes : 0);
}

static void add_weight(Scope* scope, int64_t bytes) {
    for (; scope; scope = header_of(scope)->scope) {
        scope->bytes += bytes;
        if (scope->bytes > scope->peak) scope->peak = scope->bytes;
    }
}

static void enter_scope(Header* header, Scope* scope) {
    header->scope = scope;
    if (!scope) return;
    ebbtide_lock(scope->lock);
    header->next = scope->blocks;
    if (header->next) header->next->link = &header->next;
    header->link = &scope->blocks;
    scope->blocks = header;
    header->entered = ++scope->clock;
    add_weight(scope, weight_of(header));
    ebbtide_unlock(scope->lock);
}

static void leave_scope(Header* header) {
    Scope* scope = header->scope;
    ebbtide_lock(scope->lock);
    *header->link = header->next;
    if (header->next) header->next->link = header->link;
    add_weight(scope, -weight_of(header));
    ebbtide_unlock(scope->lock);
}

/* How many bytes the arenas may keep beside a fresh block, without lifting the process above a ceiling. */
static size_t room_beside(const Scope* scope, size_t bytes) {
    while (scope && !scope->ceiling) scope = header_of(scope)->scope;
    if (!scope) return SIZE_MAX;
    const int64_t room = scope->ceiling + ALWAYS_KEPT - scope->bytes - (int64_t)bytes;
    return room > 0 ? (size_t)room : 0;
}

static Header* take_block(int size_class, const Scope* scope) {
    Header* header = take_spare(size_class);
    if (!header) header = take_kept(size_class);
    if (!header) header = take_fresh(size_class, room_beside(scope, bytes_of_class(size_class)));
    if (!header) out_of_memory((double)bytes_of_class(size_class));
    return header;
}

void* ebbtide_allocate_in(Scope* scope, size_t bytes) {
    for (Scope* outer = scope; outer; outer = header_of(outer)->scope)
        if (outer->alarm && outer->bytes + (int64_t)bytes > outer->alarm)
            outer->relieve(outer, outer->bytes + (int64_t)bytes);
    Header* header = take_block(class_of(bytes), scope);
    header->is_scope = header->is_zeroed = header->is_reprieved = false;
    header->reprieves = (int16_t)(reprieve ? reprieve->depth : 0);
    enter_scope(header, scope);
    return header + 1;
}

void* ebbtide_allocate(int64_t count, size_t element_bytes) {
    size_t bytes = 0;
    if (count > 0 &&
        (__builtin_mul_overflow(count, element_bytes, &bytes) || bytes > bytes_of_class(CLASSES - 1)))
        out_of_memory((double)count * (double)element_bytes);
    return ebbtide_allocate_in(ebbtide_scope, bytes);
}

void* ebbtide_grow(Scope* scope, void* block, size_t used, size_t bytes) {
    void* larger = ebbtide_allocate_in(scope, bytes);
    if (used > 0) memcpy(larger, block, used);
    ebbtide_free(block);
    return larger;
}

void* ebbtide_allocate_zeroed(int64_t count, size_t element_bytes) {
    void* block = ebbtide_allocate(count, element_bytes);
    if (count > 0) ebbtide_fill(block, NULL, (size_t)count * element_bytes);
    header_of(block)->is_zeroed = true;
    return block;
}

void* ebbtide_allocate_aligned(int64_t count, size_t element_bytes, int32_t first, int32_t is_zeroed) {
    const size_t skipped = (LINE - (size_t)first * element_bytes % LINE) % LINE;
    const int64_t all = (count > 0 ? count : 0) + (int64_t)(skipped / element_bytes);
    return (char*)(is_zeroed ? ebbtide_allocate_zeroed : ebbtide_allocate)(all, element_bytes) + skipped;
}

void ebbtide_begin_reprieve(Reprieve* inner) {
    *inner = (Reprieve){.outer = reprieve, .depth = reprieve ? reprieve->depth + 1 : 1};
    reprieve = inner;
}

static void put_off_freeing(Header* header) {
    const DeviceHooks* device = ebbtide_device;
    if (header->is_zeroed) ebbtide_fill(header + 1, NULL, bytes_of_class(header->size_class));
    if (header->is_zeroed && device) device->zeroed(header + 1, bytes_of_class(header->size_class));
    if (header->is_reprieved) return;
    header->is_reprieved = true;
    if (reprieve->count == reprieve->capacity) {
        reprieve->capacity = 2 * reprieve->capacity + 8;
        reprieve->blocks =
            (void**)ebbtide_grow(ebbtide_scope, (void*)reprieve->blocks, reprieve->count * sizeof(void*),
                                 reprieve->capacity * sizeof(void*));
    }
    reprieve->blocks[reprieve->count++] = header + 1;
}

void ebbtide_end_reprieve(void) {
    const Reprieve* ended = reprieve;
    reprieve = ended->outer;
    for (size_t k = 0; k < ended->count; k++) {
        header_of(ended->blocks[k])->is_reprieved = false;
        ebbtide_free(ended->blocks[k]);
    }
    ebbtide_free((void*)ended->blocks);
}

void ebbtide_free(const void* block) {
    if (!block) return;
    Header* header = header_of(block);
    if (!header->arena) return; /* a reservation, which its maker releases */
    if (reprieve && header->reprieves < reprieve->depth) {
        put_off_freeing(header);
        return;
    }
    const DeviceHooks* device = ebbtide_device;
    if (device) device->forget(header + 1, bytes_of_class(header->size_class));
    if (header->is_scope) {
        Scope* scope = (Scope*)block;
        if (scope->finish) scope->finish(scope);
        ebbtide_empty_scope(scope, NULL);
    }
    if (header->scope) leave_scope(header);
    if (!keep_as_spare(header)) return_block(header);
}

void ebbtide_described_free(const Descriptor* array) { ebbtide_free(array->address); }

size_t ebbtide_round_down(size_t bytes) {
    const int size_class = class_of(bytes + 1);
    return bytes_of_class(size_class > 0 ? size_class - 1 : 0);
}

void* ebbtide_new_scope(Scope* outer, size_t bytes) {
    Scope* scope = ebbtide_allocate_in(outer, bytes);
    *scope = (Scope){.lock = outer ? outer->lock : &arena_for(0)->scopes_lock};
    header_of(scope)->is_scope = 1;
    return scope;
}

void ebbtide_charge(Scope* scope, int64_t bytes) {
    ebbtide_lock(scope->lock);
    add_weight(scope, bytes);
    ebbtide_unlock(scope->lock);
}

void ebbtide_empty_scope(Scope* scope, const void* spared) {
    if (spared) {
        leave_scope(header_of(spared));
        enter_scope(header_of(spared), scope);
    }
    for (Header** link = &scope->blocks; *link;)
        if (*link + 1 == spared)
            link = &(*link)->next;
        else
            ebbtide_free(*link + 1);
}

void ebbtide_move_blocks(Scope* from, Scope* to) {
    while (from->blocks) {
        Header* header = from->blocks;
        leave_scope(header);
        enter_scope(header, to);
    }
}

bool ebbtide_is_recent(const Scope* scope, int64_t since, const void* address) {
    for (const Header* header = scope->blocks; header && header->entered > since; header = header->next)
        if ((uintptr_t)address - (uintptr_t)(header + 1) <= bytes_of_class(header->size_class) ||
            (header->is_scope && ebbtide_is_recent((const Scope*)(header + 1), 0, address)))
            return true;
    return false;
}

size_t ebbtide_largest_block(const Scope* scope) {
    int largest = 0;
    for (const Header* header = scope->blocks; header; header = header->next)
        if (header->size_class > largest) largest = header->size_class;
    return bytes_of_class(largest);
}

void ebbtide_open_scope(void) { ebbtide_scope = ebbtide_new_scope(ebbtide_scope, sizeof(Scope)); }

void ebbtide_close_scope(void) {
    const Scope* scope = ebbtide_scope;
    ebbtide_scope = ebbtide_scope_of(scope);
    ebbtide_free(scope);
}

void ebbtide_stop(const char* message) {
    fprintf(stderr, "ebbtide: %s\n", message);
    end_program();
}

/* Twice the machine's memory, which allows for swap. */
static size_t reach_of_reservation(void) {
    return 2 * (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

static char* reserve(size_t bytes) {
    char* base =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base != MAP_FAILED) return base;
    fputs("ebbtide: no address space for a work array of unknown extent; declare its extent, or lift `ulimit "
          "-v`\n",
          stderr);
    end_program();
}

void* ebbtide_reserve(void) { return reserve(2 * reach_of_reservation()) + reach_of_reservation(); }

enum { RESERVED_ROWS = 2048 };
static const size_t ROW_BYTES = (size_t)1 << 31;

/* The table takes the place of one more row, so a pointer beyond its end is null. */
void* ebbtide_reserve_rows(void) {
    char* base = reserve((RESERVED_ROWS + 1) * ROW_BYTES);
    for (size_t k = 0; k < RESERVED_ROWS; k++) ((char**)base)[k] = base + (k + 1) * ROW_BYTES + ROW_BYTES / 2;
    return base;
}

void ebbtide_unreserve_rows(void* table) { munmap(table, (RESERVED_ROWS + 1) * ROW_BYTES); }

void ebbtide_unreserve(void* middle) {
    const size_t reach = reach_of_reservation();
    munmap((char*)middle - reach, 2 * reach);
}

void ebbtide_trim(void) { empty_arenas(); }
size_t ebbtide_bytes_in_use(void) { return total(0); }
size_t ebbtide_bytes_kept(void) { return total(1); }

static void fill_piece(char* to, const char* from, size_t offset, size_t bytes) {
    if (from)
        memcpy(to + offset, from + offset, bytes);
    else
        memset(to + offset, 0, bytes);
}

void ebbtide_fill(void* to, const void* from, size_t bytes) {
    const size_t pieces = bytes / PIECE < 4 ? 0 : bytes / PIECE;
    if (pieces > 0) {
#ifdef _OPENMP
#pragma omp parallel for schedule(static)
#endif
        for (size_t k = 0; k < pieces; k++) fill_piece(to, from, k * PIECE, PIECE);
    }
    fill_piece(to, from, pieces * PIECE, bytes - pieces * PIECE);
}
