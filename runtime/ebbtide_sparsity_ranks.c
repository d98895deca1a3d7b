/* One colouring for the rows of all ranks. The first rank colours the columns that several ranks' rows have,
 * which lie along the cuts of a mesh; then each colours its own. A column's home is the rank that its number
 * picks, and that tells the others about it. */
#include "ebbtide_sparsity.h"

enum Tally { SUM, MOST };

/* Replaces each of `values` by the tally of those that the ranks have for its column. */
static void tally(const Ranks* team, const Numbers* columns, int32_t* values, enum Tally how) {
    Numbers* told = ebbtide_new_lists(team);
    for (size_t k = 0; k < columns->count; k++) {
        Numbers* const home = &told[columns->items[k] % team->size];
        EBBTIDE_APPEND(*home, columns->items[k]);
        EBBTIDE_APPEND(*home, values[k]);
    }
    told = ebbtide_exchange(team, told);
    Index index = {0};
    Numbers totals = {0};
    for (int rank = 0; rank < team->size; rank++)
        for (size_t k = 0; k < told[rank].count; k += 2) {
            const int64_t value = told[rank].items[k + 1];
            const uint32_t at = ebbtide_index_of(&index, told[rank].items[k]);
            if (at == totals.count)
                EBBTIDE_APPEND(totals, value);
            else if (how == SUM)
                totals.items[at] += value;
            else if (value > totals.items[at])
                totals.items[at] = value;
        }
    for (int rank = 0; rank < team->size; rank++) {
        told[rank].count /= 2;
        for (size_t k = 0; k < told[rank].count; k++)
            told[rank].items[k] = totals.items[ebbtide_index_of(&index, told[rank].items[2 * k])];
    }
    told = ebbtide_exchange(team, told);
    for (size_t k = columns->count; k-- > 0;) {
        Numbers* const home = &told[columns->items[k] % team->size];
        values[k] = (int32_t)home->items[--home->count];
    }
    ebbtide_free_lists(team, told);
    ebbtide_free_index(&index);
    free(totals.items);
}

/* Each row is its columns and then -1. They are replaced by their colours. */
static void colour_gathered(const Ranks* team, Numbers* rows) {
    Numbers sorted = {0}, start = {0};
    for (int rank = 0; rank < team->size; rank++)
        for (size_t k = 0; k < rows[rank].count; k++)
            if (rows[rank].items[k] >= 0) EBBTIDE_APPEND(sorted, rows[rank].items[k]);
    uint32_t* const column = ebbtide_zeros(sorted.count, sizeof *column);
    Index index = {0};
    sorted.count = ebbtide_sort_distinct(sorted.items, sorted.count);
    for (size_t k = 0; k < sorted.count; k++) ebbtide_index_of(&index, sorted.items[k]);
    int64_t entries = 0;
    EBBTIDE_APPEND(start, 0);
    for (int rank = 0; rank < team->size; rank++)
        for (size_t k = 0; k < rows[rank].count; k++) {
            if (rows[rank].items[k] < 0)
                EBBTIDE_APPEND(start, entries);
            else
                column[entries++] = ebbtide_index_of(&index, rows[rank].items[k]);
        }
    int32_t* const colour = ebbtide_zeros(sorted.count, sizeof *colour);
    for (size_t k = 0; k < sorted.count; k++) colour[k] = UNCOLOURED;
    ebbtide_colour_columns(&(Rows){start.count - 1, sorted.count, start.items, column}, colour);
    entries = 0;
    for (int rank = 0; rank < team->size; rank++)
        for (size_t k = 0; k < rows[rank].count; k++)
            if (rows[rank].items[k] >= 0) rows[rank].items[k] = colour[column[entries++]];
    ebbtide_free_index(&index);
    free(sorted.items);
    free(start.items);
    free(column);
    free(colour);
}

static void colour_shared(const Ranks* team, const Rows* pattern, const Index* index, const int32_t* users,
                          int32_t* colour) {
    Numbers* rows = ebbtide_new_lists(team);
    for (size_t row = 0; row < pattern->rows; row++) {
        const size_t before = rows[0].count;
        for (int64_t k = pattern->start[row]; k < pattern->start[row + 1]; k++)
            if (users[pattern->column[k]] > 1) EBBTIDE_APPEND(rows[0], index->keys.items[pattern->column[k]]);
        if (rows[0].count > before) EBBTIDE_APPEND(rows[0], -1);
    }
    rows = ebbtide_exchange(team, rows);
    if (team->rank == 0) colour_gathered(team, rows);
    rows = ebbtide_exchange(team, rows);
    const int64_t* answer = rows[0].items;
    for (int64_t k = 0; k < pattern->start[pattern->rows]; k++) {
        if (users[pattern->column[k]] < 2) continue;
        answer += *answer < 0;
        colour[pattern->column[k]] = (int32_t)*answer++;
    }
    ebbtide_free_lists(team, rows);
}

void ebbtide_colour_together(const Ranks* team, const Rows* pattern, const Index* index, int32_t* colour) {
    int32_t* const users = ebbtide_zeros(pattern->columns, sizeof *users);
    for (int64_t k = 0; k < pattern->start[pattern->rows]; k++) users[pattern->column[k]] = 1;
    tally(team, &index->keys, users, SUM);
    colour_shared(team, pattern, index, users, colour);
    free(users);
    ebbtide_colour_columns(pattern, colour);
    tally(team, &index->keys, colour, MOST);
}
