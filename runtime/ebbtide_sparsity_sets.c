/* The sets of columns that a pattern routine computes with. They never change, so a copy of an id is a copy
 * of the set, in a message too. */
#include "ebbtide_sparsity.h"

#include <string.h>

/* An id is an index with one of these in its lowest bits. */
enum Kind {
    LIST,   /* of ids, ascending; the first list is the empty one */
    COLUMN, /* an input, or past those a column that another rank has named */
    CHOICE, /* what an element holds after each arm of a branch */
    REMOTE  /* a set of another rank's */
};
enum {
    KIND_BITS = 2,
    /* A longer list is one item of those that it joins, so that a long sum takes linear time. */
    LONGEST_COPIED = 96,
    RECENT_LISTS = 1 << 11,
    FLOAT_ONE = 0x3F800000
};
static const double FIRST_DOUBLE = 0x1p52;

typedef uint32_t Id;
typedef EBBTIDE_LIST_OF(Id) Ids;

typedef struct {
    size_t start; /* in `items`; the next list's is its end */
    uint32_t visit;
    bool has_lists;
} List;

typedef struct {
    uint32_t branch; /* 0 once the branch is closed, and arms[0] is the union */
    Id arms[2];
} Choice;

typedef struct {
    Id contents;
    uint32_t visit;
    bool is_known;
} Remote;

/* A list that is likely to be made again. */
typedef struct {
    uint32_t hash;
    Id list;
} Recent;

/* An open branch or loop. */
typedef struct {
    uint32_t branch; /* 0 while its code is sure to run */
    int arm;
    bool settles;
    int64_t rounds;
    /* Sums over the sets that a round computes. Those only grow, so equal sums mean equal sets. */
    uint64_t outer_sum, first_sum, last_sum;
} Frame;

typedef struct {
    Ranks team;
    bool is_single;
    size_t inputs, most_ids;
    Numbers columns;
    Ids items;
    EBBTIDE_LIST_OF(List) lists;
    EBBTIDE_LIST_OF(Choice) choices;
    EBBTIDE_LIST_OF(Remote) remotes;
    Index remote_codes;
    EBBTIDE_LIST_OF(Frame) frames;
    uint32_t branches, visits;
    int settling;
    uint64_t sum;
    Ids merged, spare, waiting;
    Numbers leaves;
    Recent recent[RECENT_LISTS];
} Sets;

static _Thread_local Sets* current;

static enum Kind kind_of(Id id) { return (enum Kind)(id & ((1 << KIND_BITS) - 1)); }
static size_t index_in(Id id) { return id >> KIND_BITS; }

static Id new_id(const Sets* sets, enum Kind kind, size_t index) {
    if (index >= sets->most_ids)
        ebbtide_stop("the pattern of this Jacobian is too large to find; give each rank a smaller part");
    return (Id)(index << KIND_BITS | kind);
}

static size_t length_of(const Sets* sets, Id list) {
    return sets->lists.items[index_in(list) + 1].start - sets->lists.items[index_in(list)].start;
}
static const Id* items_of(const Sets* sets, Id list) {
    return sets->items.items + sets->lists.items[index_in(list)].start;
}

/* A code is an id and the rank that it belongs to. An element that was never set may hold any. */
static uint64_t code_of(const Sets* sets, Id id) {
    if (kind_of(id) == REMOTE) return (uint64_t)sets->remote_codes.keys.items[index_in(id)];
    return (uint64_t)id * (uint64_t)sets->team.size + (uint64_t)sets->team.rank;
}

static Id id_of_code(Sets* sets, uint64_t code) {
    const uint64_t size = (uint64_t)sets->team.size, id = size == 1 ? code : code / size;
    if (id > UINT32_MAX) return 0;
    if (size > 1 && code % size != (uint64_t)sets->team.rank) {
        const size_t index = ebbtide_index_of(&sets->remote_codes, (int64_t)code);
        if (index == sets->remotes.count) EBBTIDE_APPEND(sets->remotes, (Remote){0});
        return new_id(sets, REMOTE, index);
    }
    const size_t counts[] = {sets->lists.count - 1, sets->inputs, sets->choices.count, 0};
    return index_in((Id)id) < counts[kind_of((Id)id)] ? (Id)id : 0;
}

/* The reals that name sets are far from those that programs compute with, and survive every copy. */
static double real_of(const Sets* sets, Id id) {
    if (id == 0) return 0;
    if (!sets->is_single) return -(FIRST_DOUBLE + (double)code_of(sets, id));
    const uint32_t bits = FLOAT_ONE + (uint32_t)code_of(sets, id);
    float single;
    memcpy(&single, &bits, sizeof single);
    return -single;
}

static Id id_of_real(Sets* sets, double real) {
    if (!sets->is_single)
        return real < -FIRST_DOUBLE && real > -2 * FIRST_DOUBLE
                   ? id_of_code(sets, (uint64_t)(int64_t)(-real - FIRST_DOUBLE))
                   : 0;
    if (!(real < -1 && real > -0x1p127)) return 0;
    const float single = (float)-real;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    return id_of_code(sets, bits - FLOAT_ONE);
}

static Id list_of(Sets* sets, const Ids* ids) {
    if (ids->count < 2) return ids->count ? ids->items[0] : 0;
    uint64_t hash = 0;
    bool has_lists = false;
    for (size_t k = 0; k < ids->count; k++) {
        hash = hash * 31 + ids->items[k];
        has_lists |= kind_of(ids->items[k]) == LIST;
    }
    hash = ebbtide_mix(0, hash);
    Recent* const recent = &sets->recent[(hash >> 32) % RECENT_LISTS];
    const size_t bytes = ids->count * sizeof(Id);
    if (recent->hash == (uint32_t)hash && length_of(sets, recent->list) == ids->count &&
        memcmp(items_of(sets, recent->list), ids->items, bytes) == 0)
        return recent->list;
    EBBTIDE_MAKE_ROOM(sets->items, ids->count);
    memcpy(sets->items.items + sets->items.count, ids->items, bytes);
    sets->items.count += ids->count;
    sets->lists.items[sets->lists.count - 1].has_lists = has_lists;
    EBBTIDE_APPEND(sets->lists, (List){.start = sets->items.count});
    *recent = (Recent){(uint32_t)hash, new_id(sets, LIST, sets->lists.count - 2)};
    return recent->list;
}

/* Fills `leaves` with its columns, and the remote sets whose contents are not known. */
static void find_leaves(Sets* sets, Id id) {
    const uint32_t visit = ++sets->visits;
    sets->leaves.count = 0;
    EBBTIDE_APPEND(sets->waiting, id);
    while (sets->waiting.count > 0) {
        id = sets->waiting.items[--sets->waiting.count];
        if (kind_of(id) == LIST) {
            if (sets->lists.items[index_in(id)].visit == visit) continue;
            sets->lists.items[index_in(id)].visit = visit;
            for (size_t k = length_of(sets, id); k-- > 0;)
                EBBTIDE_APPEND(sets->waiting, items_of(sets, id)[k]);
        } else if (kind_of(id) == REMOTE && sets->remotes.items[index_in(id)].is_known) {
            Remote* const remote = &sets->remotes.items[index_in(id)];
            if (remote->visit != visit) EBBTIDE_APPEND(sets->waiting, remote->contents);
            remote->visit = visit;
        } else {
            EBBTIDE_APPEND(sets->leaves, id);
        }
    }
}

static Id list_of_leaves(Sets* sets) {
    const size_t count = ebbtide_sort_distinct(sets->leaves.items, sets->leaves.count);
    sets->merged.count = 0;
    for (size_t k = 0; k < count; k++) EBBTIDE_APPEND(sets->merged, (Id)sets->leaves.items[k]);
    return list_of(sets, &sets->merged);
}

static Id flattened(Sets* sets, Id id) {
    if (kind_of(id) != LIST || !sets->lists.items[index_in(id)].has_lists) return id;
    find_leaves(sets, id);
    return list_of_leaves(sets);
}

static void merge_in(Sets* sets, const Id* more, size_t count) {
    const Ids old = sets->merged;
    Ids result = {sets->spare.items, 0, sets->spare.capacity};
    EBBTIDE_MAKE_ROOM(result, old.count + count);
    size_t a = 0, b = 0;
    while (a < old.count && b < count) {
        const Id x = old.items[a], y = more[b];
        result.items[result.count++] = x < y ? x : y;
        a += x <= y;
        b += y <= x;
    }
    while (a < old.count) result.items[result.count++] = old.items[a++];
    while (b < count) result.items[result.count++] = more[b++];
    sets->merged = result;
    sets->spare = old;
}

/* None of them is a choice. */
static Id union_of(Sets* sets, Id* ids, int count) {
    int distinct = 0;
    for (int k = 0; k < count; k++) {
        bool is_new = ids[k] != 0;
        for (int earlier = 0; earlier < distinct; earlier++) is_new &= ids[earlier] != ids[k];
        if (is_new) ids[distinct++] = sets->settling ? flattened(sets, ids[k]) : ids[k];
    }
    if (distinct < 2) return distinct ? ids[0] : 0;
    sets->merged.count = 0;
    Id longest = 0;
    for (int k = 0; k < distinct; k++) {
        const size_t length = kind_of(ids[k]) == LIST ? length_of(sets, ids[k]) : 0;
        const bool is_copied = length > 0 && (length <= LONGEST_COPIED || sets->settling);
        merge_in(sets, is_copied ? items_of(sets, ids[k]) : &ids[k], is_copied ? length : 1);
        if (is_copied && length > length_of(sets, longest)) longest = ids[k];
    }
    return sets->merged.count == length_of(sets, longest) ? longest : list_of(sets, &sets->merged);
}

/* Once its branch is closed, a choice is the union of its arms. */
static Id decided(Sets* sets, Id id) {
    if (kind_of(id) != CHOICE) return id;
    Choice* const choice = &sets->choices.items[index_in(id)];
    if (choice->branch != 0) {
        Id arms[] = {decided(sets, choice->arms[0]), decided(sets, choice->arms[1])};
        *choice = (Choice){0, {union_of(sets, arms, 2), 0}};
    }
    return choice->arms[0];
}

static bool is_choice_of(const Sets* sets, Id id, const Frame* frame) {
    return kind_of(id) == CHOICE && sets->choices.items[index_in(id)].branch == frame->branch;
}

/* The choice of an outer branch holds those of inner ones. */
static Id as_seen_here(Sets* sets, Id id) {
    for (size_t depth = 0; depth < sets->frames.count && kind_of(id) == CHOICE; depth++) {
        const Frame* const frame = &sets->frames.items[depth];
        if (frame->branch == 0) continue;
        if (!is_choice_of(sets, id, frame)) break;
        id = sets->choices.items[index_in(id)].arms[frame->arm];
    }
    return decided(sets, id);
}

static Id overwritten(Sets* sets, Id old, Id set, size_t depth) {
    while (depth < sets->frames.count && sets->frames.items[depth].branch == 0) depth++;
    if (depth == sets->frames.count) return set;
    const Frame* const frame = &sets->frames.items[depth];
    Choice choice = {frame->branch, {0, 0}};
    if (is_choice_of(sets, old, frame))
        choice = sets->choices.items[index_in(old)];
    else
        choice.arms[0] = choice.arms[1] = decided(sets, old);
    choice.arms[frame->arm] = overwritten(sets, choice.arms[frame->arm], set, depth + 1);
    if (choice.arms[0] == choice.arms[1]) return choice.arms[0];
    EBBTIDE_APPEND(sets->choices, choice);
    return new_id(sets, CHOICE, sets->choices.count - 1);
}

double ebbtide_unite(double a, double b, double c, double d) {
    Sets* const sets = current;
    const double reals[] = {a, b, c, d};
    Id ids[4];
    for (int k = 0; k < 4; k++) ids[k] = as_seen_here(sets, id_of_real(sets, reals[k]));
    const Id id = union_of(sets, ids, 4);
    if (sets->settling) sets->sum += kind_of(id) == LIST ? length_of(sets, id) : 1;
    return real_of(sets, id);
}

double ebbtide_overwrite(double old, double set) {
    Sets* const sets = current;
    if (sets->frames.count == 0) return set;
    return real_of(sets, overwritten(sets, id_of_real(sets, old), id_of_real(sets, set), 0));
}

static uint32_t new_branch(Sets* sets) {
    if (++sets->branches == 0) ebbtide_stop("the pattern of this Jacobian has too many branches to find");
    return sets->branches;
}

static Frame* innermost(const Sets* sets) { return &sets->frames.items[sets->frames.count - 1]; }

void ebbtide_open_branch(int32_t both_can_run) {
    Sets* const sets = current;
    const Frame frame = {.branch = both_can_run ? new_branch(sets) : 0};
    EBBTIDE_APPEND(sets->frames, frame);
}

void ebbtide_other_arm(void) { innermost(current)->arm = 1; }
void ebbtide_close_branch(void) { current->frames.count--; }

void ebbtide_open_rounds(int32_t settles) {
    Sets* const sets = current;
    const Frame frame = {.settles = settles != 0, .outer_sum = sets->sum};
    EBBTIDE_APPEND(sets->frames, frame);
    if (!settles) return;
    sets->settling++;
    sets->sum = 0;
}

int32_t ebbtide_next_round(int32_t may_end) {
    Sets* const sets = current;
    Frame* const frame = innermost(sets);
    const bool was_optional = frame->branch != 0;
    if (may_end || was_optional) frame->branch = new_branch(sets);
    if (!frame->settles) return 1;
    if (!was_optional) frame->first_sum += sets->sum;
    const bool is_settled = was_optional && frame->rounds++ > 0 && sets->sum == frame->last_sum;
    frame->last_sum = sets->sum;
    sets->sum = 0;
    return !is_settled;
}

void ebbtide_close_rounds(void) {
    Sets* const sets = current;
    const Frame frame = sets->frames.items[--sets->frames.count];
    if (!frame.settles) return;
    sets->settling--;
    /* The sum of an outer loop must not depend on how soon this one settled. */
    sets->sum = frame.outer_sum + frame.first_sum + (sets->sum > frame.last_sum ? sets->sum : frame.last_sum);
}

void ebbtide_open_sets(const Ranks* team, const int64_t* columns, size_t inputs, bool is_single) {
    Sets* const sets = current = ebbtide_zeros(1, sizeof *sets);
    sets->team = *team;
    sets->is_single = is_single;
    sets->inputs = inputs;
    sets->most_ids = (is_single ? ((size_t)126 << 23) / (size_t)team->size : UINT32_MAX) >> KIND_BITS;
    EBBTIDE_MAKE_ROOM(sets->columns, inputs + 1);
    for (size_t k = 0; k < inputs; k++) EBBTIDE_APPEND(sets->columns, columns[k]);
    EBBTIDE_MAKE_ROOM(sets->items, 1);
    for (int k = 0; k < 2; k++) EBBTIDE_APPEND(sets->lists, (List){0});
}

bool ebbtide_has_open_sets(void) { return current != NULL; }

double ebbtide_set_of_input(size_t input) {
    const Sets* const sets = current;
    return sets->columns.items[input] < 0 ? 0 : real_of(sets, new_id(sets, COLUMN, input));
}

uint32_t ebbtide_id_of_set(double set) { return decided(current, id_of_real(current, set)); }

/* A count, then for each leaf a column, or the complement of a code. */
static void describe(Sets* sets, int64_t code, Numbers* answer) {
    find_leaves(sets, decided(sets, id_of_code(sets, (uint64_t)code)));
    const size_t count = ebbtide_sort_distinct(sets->leaves.items, sets->leaves.count);
    EBBTIDE_APPEND(*answer, (int64_t)count);
    for (size_t k = 0; k < count; k++) {
        const Id leaf = (Id)sets->leaves.items[k];
        EBBTIDE_APPEND(*answer, kind_of(leaf) == COLUMN ? sets->columns.items[index_in(leaf)]
                                                        : ~(int64_t)code_of(sets, leaf));
    }
}

static Id described(Sets* sets, const int64_t* items, int64_t count) {
    Numbers leaves = {0};
    for (int64_t k = 0; k < count; k++) {
        const Id leaf = items[k] < 0 ? decided(sets, id_of_code(sets, (uint64_t)~items[k]))
                                     : new_id(sets, COLUMN, sets->columns.count);
        if (items[k] >= 0) EBBTIDE_APPEND(sets->columns, items[k]);
        EBBTIDE_APPEND(leaves, leaf);
    }
    free(sets->leaves.items);
    sets->leaves = leaves;
    return list_of_leaves(sets);
}

void ebbtide_fetch_sets(void) {
    Sets* const sets = current;
    const Ranks* const team = &sets->team;
    /* An answer may name the sets of a third rank. */
    for (size_t known = 0; ebbtide_most(team, known < sets->remotes.count);) {
        const size_t asked = sets->remotes.count;
        Numbers* questions = ebbtide_new_lists(team);
        for (size_t k = known; k < asked; k++) {
            const int64_t code = sets->remote_codes.keys.items[k];
            EBBTIDE_APPEND(questions[code % team->size], code);
        }
        questions = ebbtide_exchange(team, questions);
        Numbers* answers = ebbtide_new_lists(team);
        for (int rank = 0; rank < team->size; rank++)
            for (size_t k = 0; k < questions[rank].count; k++)
                describe(sets, questions[rank].items[k], &answers[rank]);
        ebbtide_free_lists(team, questions);
        answers = ebbtide_exchange(team, answers);
        for (int rank = 0; rank < team->size; rank++) answers[rank].count = 0;
        for (; known < asked; known++) {
            Numbers* const answer = &answers[sets->remote_codes.keys.items[known] % team->size];
            const int64_t* const first = answer->items + answer->count;
            answer->count += 1 + (size_t)*first;
            const Id contents = described(sets, first + 1, *first);
            sets->remotes.items[known] = (Remote){.contents = contents, .is_known = true};
        }
        ebbtide_free_lists(team, answers);
    }
}

void ebbtide_list_set(uint32_t id, Numbers* columns) {
    Sets* const sets = current;
    find_leaves(sets, id);
    EBBTIDE_MAKE_ROOM(*columns, sets->leaves.count + 1);
    int64_t* const row = columns->items + columns->count;
    size_t count = 0;
    for (size_t k = 0; k < sets->leaves.count; k++) {
        row[count] = sets->columns.items[index_in((Id)sets->leaves.items[k])];
        count += row[count] >= 0;
    }
    columns->count += ebbtide_sort_distinct(row, count);
}

void ebbtide_close_sets(void) {
    Sets* const sets = current;
    void* const blocks[] = {sets->columns.items, sets->items.items,  sets->lists.items,  sets->choices.items,
                            sets->remotes.items, sets->frames.items, sets->merged.items, sets->spare.items,
                            sets->waiting.items, sets->leaves.items};
    for (size_t k = 0; k < sizeof blocks / sizeof *blocks; k++) free(blocks[k]);
    ebbtide_free_index(&sets->remote_codes);
    free(sets);
    current = NULL;
}
