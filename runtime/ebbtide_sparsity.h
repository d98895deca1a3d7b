/* What the files of sparse Jacobians share. Generated code does not use it. */
#ifndef EBBTIDE_SPARSITY_H
#define EBBTIDE_SPARSITY_H

#include "ebbtide_jacobian.h"
#include "ebbtide_runtime.h"

#include <stdbool.h>
#include <stdlib.h>

/* From the heap, not the pool: a scope of the tangent's must not free them. Never null. */
void* ebbtide_zeros(size_t count, size_t bytes);
/* Makes room for `count` items. */
void* ebbtide_with_room(void* items, size_t* capacity, size_t count, size_t bytes);
__attribute__((noreturn, format(printf, 1, 2))) void ebbtide_stop_with(const char* format, ...);

#define EBBTIDE_LIST_OF(TYPE)                                                                                \
    struct {                                                                                                 \
        TYPE* items; /* NOLINT(bugprone-macro-parentheses) */                                                \
        size_t count, capacity;                                                                              \
    }
#define EBBTIDE_MAKE_ROOM(list, more)                                                                        \
    ((list).count + (more) > (list).capacity                                                                 \
         ? (void)((list).items = ebbtide_with_room((list).items, &(list).capacity, (list).count + (more),    \
                                                   sizeof *(list).items))                                    \
         : (void)0)
/* `item` must not read the list. */
#define EBBTIDE_APPEND(list, item) (EBBTIDE_MAKE_ROOM(list, 1), (void)((list).items[(list).count++] = (item)))

typedef EBBTIDE_LIST_OF(int64_t) Numbers;
/* Sorts them, and returns how many are left without repeats. */
size_t ebbtide_sort_distinct(int64_t* numbers, size_t count);

/* Gives numbers the indices 0, 1, 2... as they are first seen. All zeros is empty. */
typedef struct {
    Numbers keys; /* by index */
    uint32_t* slots;
    size_t slot_count;
} Index;
uint32_t ebbtide_index_of(Index* index, int64_t key);
void ebbtide_free_index(Index* index);

static inline uint64_t ebbtide_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15u;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93u;
    return (hash ^ hash >> 29) + 1;
}

static inline double ebbtide_real_at(const void* first, int64_t k, int32_t bytes) {
    return bytes == sizeof(float) ? ((const float*)first)[k] : ((const double*)first)[k];
}

static inline void ebbtide_set_real(void* first, int64_t k, int32_t bytes, double value) {
    if (bytes == sizeof(float))
        ((float*)first)[k] = (float)value;
    else
        ((double*)first)[k] = value;
}

/* The ranks that fill one matrix. The functions are collective, and are not called in a team of one. */
typedef struct {
    int rank, size;
    /* Sends each rank its list of `to`, and fills `from` likewise. */
    void (*exchange)(const Numbers* to, Numbers* from);
    int64_t (*most)(int64_t value);
} Ranks;
static inline int64_t ebbtide_most(const Ranks* team, int64_t value) {
    return team->size > 1 ? team->most(value) : value;
}
/* A list for each rank. Exchanging frees those that are sent, and returns those that arrive. */
Numbers* ebbtide_new_lists(const Ranks* team);
Numbers* ebbtide_exchange(const Ranks* team, Numbers* to);
void ebbtide_free_lists(const Ranks* team, Numbers* lists);

/* The sets of this thread's pattern routine. `columns` has the column of each input, or -1. */
void ebbtide_open_sets(const Ranks* team, const int64_t* columns, size_t inputs, bool is_single);
bool ebbtide_has_open_sets(void);
double ebbtide_set_of_input(size_t input);
/* After the pattern routine. An id is valid on this rank only. */
uint32_t ebbtide_id_of_set(double set);
/* Collective: learns the contents of the sets that came from other ranks. */
void ebbtide_fetch_sets(void);
/* Appends its columns, ascending. */
void ebbtide_list_set(uint32_t id, Numbers* columns);
void ebbtide_close_sets(void);

/* Rows, whose columns are numbered from 0 without large gaps. */
typedef struct {
    size_t rows, columns;
    const int64_t* start;
    const uint32_t* column;
} Rows;
enum { UNCOLOURED = -1 };
/* Colours the columns that are UNCOLOURED and in a row, so that no row has a colour twice. */
void ebbtide_colour_columns(const Rows* pattern, int32_t* colour);
/* Collective: the same, with one colour for a column on all ranks. `index` has the numbers of the pattern's
 * columns; each gets the colour that it has in a row of any rank. */
void ebbtide_colour_together(const Ranks* team, const Rows* pattern, const Index* index, int32_t* colour);

/* Where a derivative of an output goes in the matrix. */
typedef struct {
    uint32_t from; /* the element times the directions, plus the direction */
    uint32_t to;
} Placement;

/* The inputs or the outputs. */
typedef struct {
    int64_t elements;
    int64_t done; /* how many have been seeded or harvested in this pass */
    bool is_numbered;
    Numbers given;   /* by the user, from `base` */
    int64_t* number; /* of each element, from 0; or -1 */
} Elements;

/* For the Fortran module. */
void ebbtide_stop_unwritten(const char* path, int error);

typedef struct ebbtide_jacobian_plan {
    char name[128];
    Ranks team;
    int directions;
    bool is_single, is_current, verifies;
    uint64_t key;
    int64_t base;
    Elements inputs, outputs;

    uint32_t* sets;   /* of each output, while the pattern is found */
    int32_t* colour;  /* of each input */
    Placement* moves; /* by pass, and then by `from` */
    size_t* first_move;
    size_t next_move;
    int64_t pass, passes;
    int64_t rows_verified;
    double largest; /* of the values, while they are verified */
    EBBTIDE_LIST_OF(void*) rooms;
} Plan;

/* Collective: turns the plan's `sets` into the matrix's arrays, its colours and its moves. */
void ebbtide_lay_out(ebbtide_jacobian* jacobian);
/* Collective: sets `number`, and returns how many rows or columns the team has. */
int64_t ebbtide_number_side(const Plan* plan, Elements* side);

#endif
