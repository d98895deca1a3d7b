/* Loop journals: the exact bytes that a time loop overwrites or reads through pointers of unknown extent. */
#include "ebbtide_loop.h"

#include <string.h>

/* Of a treap of intervals that neither overlap nor meet. Index 0 is none. */
typedef struct Node {
    char *begin, *end;
    int32_t below, above;
} Node;

typedef struct Piece {
    char* begin;
    int64_t bytes;
} Piece;

typedef struct {
    Touchable head;
    Loop* loop;
    Region* region;
} LoopJournal;

static uint32_t priority(int32_t node) {
    const uint32_t mixed = (uint32_t)node * 0x9E3779B1u;
    return (mixed ^ mixed >> 15) * 0x85EBCA6Bu;
}

static int32_t join(Node* nodes, int32_t low, int32_t high) {
    if (!low || !high) return low + high;
    if (priority(low) > priority(high)) {
        nodes[low].above = join(nodes, nodes[low].above, high);
        return low;
    }
    nodes[high].below = join(nodes, low, nodes[high].below);
    return high;
}

/* `*low` gets the intervals that end before `at`, or else those that begin at or before it. */
static void split(Node* nodes, int32_t tree, const char* at, bool by_end, int32_t* low, int32_t* high) {
    while (tree) {
        Node* node = &nodes[tree];
        if (by_end ? node->end < at : node->begin <= at) {
            *low = tree;
            low = &node->above;
            tree = node->above;
        } else {
            *high = tree;
            high = &node->below;
            tree = node->below;
        }
    }
    *low = *high = 0;
}

static void add_piece(const LoopJournal* journal, char* begin, const char* end) {
    if (begin >= end) return;
    Loop* loop = journal->loop;
    Regions* regions = &loop->regions;
    Region* region = journal->region;
    const int64_t bytes = end - begin;
    const bool is_overwritten = region == &regions->overwritten;
    if (is_overwritten && loop->first_state > 0) regions->first_bytes += bytes;
    if (is_overwritten && loop->plan.count > 0) {
        Scope* const scope = ebbtide_scope;
        ebbtide_scope = &loop->kept;
        ebbtide_push_array(&regions->first_values, begin, bytes);
        ebbtide_scope = scope;
    }
    region->bytes += bytes;
    loop->until = 0;
    Piece* last = region->count > 0 ? &region->pieces[region->count - 1] : NULL;
    if (last && last->begin + last->bytes == begin) {
        last->bytes += bytes;
        return;
    }
    if (region->count == region->room) {
        region->room = 2 * region->room + 4;
        region->pieces = ebbtide_grow(&loop->kept, region->pieces, (size_t)region->count * sizeof(Piece),
                                      (size_t)region->room * sizeof(Piece));
    }
    region->pieces[region->count++] = (Piece){begin, bytes};
}

/* Takes the intervals of `tree` into `whole`, with a piece for each gap from `*next` on. */
static void absorb(const LoopJournal* journal, int32_t tree, Node* whole, char** next) {
    if (!tree) return;
    Region* region = journal->region;
    const Node node = region->nodes[tree];
    absorb(journal, node.below, whole, next);
    add_piece(journal, *next, node.begin);
    *next = node.end;
    if (node.begin < whole->begin) whole->begin = node.begin;
    if (node.end > whole->end) whole->end = node.end;
    region->nodes[tree].above = region->spare;
    region->spare = tree;
    absorb(journal, node.above, whole, next);
}

static int32_t new_node(Region* region, Scope* scope) {
    const int32_t spare = region->spare;
    if (spare) {
        region->spare = region->nodes[spare].above;
        return spare;
    }
    if (region->node_count + 1 >= region->node_room) {
        const size_t used = (size_t)region->node_room * sizeof(Node);
        region->node_room = 2 * region->node_room + 4;
        region->nodes = ebbtide_grow(scope, region->nodes, used, (size_t)region->node_room * sizeof(Node));
    }
    return ++region->node_count;
}

static void touch(Touchable* head, char* begin, char* end) {
    const LoopJournal* journal = (const LoopJournal*)head;
    Region* region = journal->region;
    if (journal->loop->phase != SWEEPING) return;
    const Node* nodes = region->nodes;
    if (region->recent && nodes[region->recent].begin <= begin && end <= nodes[region->recent].end) return;
    for (int32_t k = region->root; k; k = begin < nodes[k].begin ? nodes[k].below : nodes[k].above)
        if (nodes[k].begin <= begin && end <= nodes[k].end) {
            region->recent = k;
            return;
        }
    int32_t low = 0, met = 0, high = 0;
    split(region->nodes, region->root, begin, true, &low, &high);
    split(region->nodes, high, end, false, &met, &high);
    Node whole = {begin, end, 0, 0};
    absorb(journal, met, &whole, &begin);
    add_piece(journal, begin, end);
    region->recent = new_node(region, &journal->loop->kept);
    region->nodes[region->recent] = whole;
    region->root = join(region->nodes, join(region->nodes, low, region->recent), high);
}

int64_t ebbtide_loop_journal(int64_t handle, int32_t is_overwritten, int32_t element_bytes) {
    Loop* loop = ebbtide_from_handle(handle);
    if (!loop) return 0;
    LoopJournal* journal = ebbtide_allocate_in(&loop->kept, sizeof *journal);
    *journal = (LoopJournal){{touch, (size_t)element_bytes},
                             loop,
                             is_overwritten ? &loop->regions.overwritten : &loop->regions.read};
    return (intptr_t)journal;
}

static int64_t table_bytes(const Region* region) {
    return region->room * (int64_t)sizeof(Piece) + region->node_room * (int64_t)sizeof(Node);
}

int64_t ebbtide_regions_upkeep(const Regions* regions) {
    return table_bytes(&regions->overwritten) + table_bytes(&regions->read) + regions->first_bytes +
           regions->overwritten.bytes + regions->read.bytes;
}

static void push_pieces(const Region* region, ebbtide_tape* tape) {
    for (int64_t k = 0; k < region->count; k++)
        ebbtide_push_array(tape, region->pieces[k].begin, region->pieces[k].bytes);
}

/* The first `early` bytes to be touched come from `tape`, and the others from `later`. */
static void pop_pieces(const Region* region, ebbtide_tape* tape, int64_t early, ebbtide_tape* later) {
    int64_t offset = region->bytes;
    for (int64_t k = region->count - 1; k >= 0; k--) {
        const Piece piece = region->pieces[k];
        offset -= piece.bytes;
        const int64_t part = ebbtide_max(0, ebbtide_min(piece.bytes, early - offset));
        ebbtide_pop_array(later, piece.begin + part, piece.bytes - part);
        ebbtide_pop_array(tape, piece.begin, part);
    }
}

int64_t ebbtide_save_regions(Regions* regions, ebbtide_tape* state) {
    push_pieces(&regions->overwritten, state);
    return regions->overwritten.bytes;
}

void ebbtide_restore_regions(const Regions* regions, ebbtide_tape* state, int64_t bytes) {
    ebbtide_tape first_values = ebbtide_view(regions->first_values.begin, regions->first_values.top);
    pop_pieces(&regions->overwritten, state, bytes, &first_values);
}

void ebbtide_forget_first_values(Regions* regions) { ebbtide_close_tape(&regions->first_values); }

void ebbtide_save_read(Regions* regions) { push_pieces(&regions->read, &regions->read.saved); }

/* Writes only what differs, for the rest may be constant memory, or in use by other threads. */
static void exchange(char* memory, char* saved, int64_t bytes) {
    if (memcmp(memory, saved, (size_t)bytes) == 0) return;
    for (int64_t k = 0; k < bytes; k++) {
        const char value = memory[k];
        if (value == saved[k]) continue;
        memory[k] = saved[k];
        saved[k] = value;
    }
}

static void exchange_read(const Region* read) {
    ebbtide_tape saved = ebbtide_view(read->saved.begin, read->saved.top);
    for (int64_t k = read->count - 1; k >= 0; k--)
        for (int64_t left = read->pieces[k].bytes; left > 0;) {
            if (saved.top == saved.begin) ebbtide_previous_chunk(&saved);
            const int64_t part = ebbtide_min(left, saved.top - saved.begin);
            left -= part;
            saved.top -= part;
            exchange(read->pieces[k].begin + left, saved.top, part);
        }
}

void ebbtide_enter_past(Regions* regions) {
    push_pieces(&regions->overwritten, &regions->overwritten.saved);
    exchange_read(&regions->read);
}

void ebbtide_leave_past(Regions* regions) {
    exchange_read(&regions->read);
    pop_pieces(&regions->overwritten, &regions->overwritten.saved, regions->overwritten.bytes, NULL);
}
