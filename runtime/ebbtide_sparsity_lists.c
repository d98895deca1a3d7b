/* Lists and indices of numbers. */
#include "ebbtide_sparsity.h"

#include <stdarg.h>
#include <stdio.h>

void ebbtide_stop_with(const char* format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ebbtide_stop(message);
}

static void* or_stop(void* block) {
    if (!block) ebbtide_stop("out of memory for a Jacobian; it may be too dense to store");
    return block;
}

void* ebbtide_zeros(size_t count, size_t bytes) { return or_stop(calloc(count + 1, bytes)); }

void* ebbtide_with_room(void* items, size_t* capacity, size_t count, size_t bytes) {
    *capacity = count + count / 2 + 16;
    return or_stop(realloc(items, *capacity * bytes));
}

static int ascending(const void* a, const void* b) {
    return (*(const int64_t*)a > *(const int64_t*)b) - (*(const int64_t*)a < *(const int64_t*)b);
}

size_t ebbtide_sort_distinct(int64_t* numbers, size_t count) {
    size_t kept = 1;
    while (kept < count && numbers[kept - 1] < numbers[kept]) kept++;
    if (kept >= count) return count;
    qsort(numbers, count, sizeof *numbers, ascending);
    kept = 1;
    for (size_t k = 1; k < count; k++)
        if (numbers[k] != numbers[kept - 1]) numbers[kept++] = numbers[k];
    return kept;
}

/* A slot holds an index plus one. */
static uint32_t* slot_for(const Index* index, int64_t key) {
    for (size_t at = ebbtide_mix(0, (uint64_t)key);; at++) {
        uint32_t* const slot = &index->slots[at & (index->slot_count - 1)];
        if (*slot == 0 || index->keys.items[*slot - 1] == key) return slot;
    }
}

uint32_t ebbtide_index_of(Index* index, int64_t key) {
    if (2 * index->keys.count >= index->slot_count) {
        free(index->slots);
        index->slot_count = index->slot_count ? 4 * index->slot_count : 64;
        index->slots = ebbtide_zeros(index->slot_count, sizeof *index->slots);
        for (size_t k = 0; k < index->keys.count; k++)
            *slot_for(index, index->keys.items[k]) = (uint32_t)k + 1;
    }
    uint32_t* const slot = slot_for(index, key);
    if (*slot == 0) {
        EBBTIDE_APPEND(index->keys, key);
        *slot = (uint32_t)index->keys.count;
    }
    return *slot - 1;
}

void ebbtide_free_index(Index* index) {
    free(index->keys.items);
    free(index->slots);
}

Numbers* ebbtide_new_lists(const Ranks* team) { return ebbtide_zeros((size_t)team->size, sizeof(Numbers)); }

Numbers* ebbtide_exchange(const Ranks* team, Numbers* to) {
    if (team->size == 1) return to;
    Numbers* const from = ebbtide_new_lists(team);
    team->exchange(to, from);
    ebbtide_free_lists(team, to);
    return from;
}

void ebbtide_free_lists(const Ranks* team, Numbers* lists) {
    for (int rank = 0; rank < team->size; rank++) free(lists[rank].items);
    free(lists);
}
