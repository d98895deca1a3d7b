/* Colours the columns of a pattern. Several orders are tried, until one needs no more colours than the
 * longest row has entries. */
#include "ebbtide_sparsity.h"

#include <string.h>

/* Later orders are tried while they cost at most this many steps in all. */
static const double EFFORT = 1e9;
enum { MOST_SATURATED = 64, RECOLOURINGS = 4 };

typedef struct {
    const Rows* pattern;
    int64_t* first_row; /* of each column, in `rows` */
    uint32_t* rows;
    uint32_t* open; /* the columns to be coloured */
    size_t open_count;
    uint32_t* taken; /* for each colour, the mark of the last column that could not have it */
    uint32_t mark;
} Graph;

/* Runs the statement that follows with OTHER as each column that shares a row with COLUMN, itself too. */
#define FOR_EACH_NEIGHBOUR(graph, COLUMN, OTHER)                                                             \
    for (int64_t in = (graph)->first_row[COLUMN]; in < (graph)->first_row[(COLUMN) + 1]; in++)               \
        for (const uint32_t*(OTHER) = (graph)->pattern->column + (graph)->pattern->start[(graph)->rows[in]], \
                   *end = (graph)->pattern->column + (graph)->pattern->start[(graph)->rows[in] + 1];         \
             (OTHER) < end; (OTHER)++)

static void transpose(Graph* graph) {
    const Rows* const pattern = graph->pattern;
    const int64_t entries = pattern->start[pattern->rows];
    int64_t* const first = graph->first_row = ebbtide_zeros(pattern->columns + 2, sizeof *first);
    graph->rows = ebbtide_zeros((size_t)entries, sizeof *graph->rows);
    for (int64_t k = 0; k < entries; k++) first[pattern->column[k] + 2]++;
    for (size_t column = 0; column < pattern->columns; column++) first[column + 2] += first[column + 1];
    for (size_t row = 0; row < pattern->rows; row++)
        for (int64_t k = pattern->start[row]; k < pattern->start[row + 1]; k++)
            graph->rows[first[pattern->column[k] + 1]++] = (uint32_t)row;
}

static int32_t colours_in(const Graph* graph, const int32_t* colour) {
    int32_t count = 0;
    for (size_t column = 0; column < graph->pattern->columns; column++)
        if (colour[column] >= count) count = colour[column] + 1;
    return count;
}

static void uncolour(const Graph* graph, int32_t* colour) {
    for (size_t k = 0; k < graph->open_count; k++) colour[graph->open[k]] = UNCOLOURED;
}

static int32_t colour_in_order(Graph* graph, const uint32_t* order, int32_t* colour) {
    uncolour(graph, colour);
    for (size_t k = 0; k < graph->open_count; k++) {
        const uint32_t column = order[k], mark = ++graph->mark;
        FOR_EACH_NEIGHBOUR(graph, column, other) graph->taken[colour[*other] + 1] = mark;
        int32_t lowest = 0;
        while (graph->taken[lowest + 1] == mark) lowest++;
        colour[column] = lowest;
    }
    return colours_in(graph, colour);
}

typedef struct {
    uint64_t* seen; /* for each column, a bit for each colour among its neighbours */
    /* The columns that have seen each number of colours, oldest first. One that has seen more is skipped. */
    EBBTIDE_LIST_OF(uint32_t) queues[MOST_SATURATED + 1];
    size_t heads[MOST_SATURATED + 1];
} Saturation;

static void show_colour(const Graph* graph, Saturation* saturation, const int32_t* colour, uint32_t column) {
    const uint64_t bit = (uint64_t)1 << colour[column];
    FOR_EACH_NEIGHBOUR(graph, column, other) {
        if (colour[*other] != UNCOLOURED || saturation->seen[*other] & bit) continue;
        const int level = __builtin_popcountll(saturation->seen[*other] |= bit);
        EBBTIDE_APPEND(saturation->queues[level], *other);
    }
}

/* Brélaz's order: next is the column whose neighbours have the most colours. Gives up at `limit` colours. */
static int32_t colour_by_saturation(const Graph* graph, int32_t* colour, int32_t limit) {
    const size_t columns = graph->pattern->columns;
    Saturation saturation = {.seen = ebbtide_zeros(columns, sizeof(uint64_t))};
    uncolour(graph, colour);
    for (uint32_t column = 0; column < columns; column++)
        if (colour[column] != UNCOLOURED) show_colour(graph, &saturation, colour, column);
    /* The rim of a grid leaves choices that do not fit its interior, so the start is a column in the middle.
     */
    EBBTIDE_APPEND(saturation.queues[0], graph->open[graph->open_count / 2]);
    for (size_t k = 0; k < graph->open_count; k++) EBBTIDE_APPEND(saturation.queues[0], graph->open[k]);
    int32_t lowest = 0;
    for (int level = limit; level >= 0 && lowest + 1 < limit;) {
        if (saturation.heads[level] == saturation.queues[level].count) {
            saturation.heads[level] = saturation.queues[level].count = 0;
            level--;
            continue;
        }
        const uint32_t column = saturation.queues[level].items[saturation.heads[level]++];
        if (colour[column] != UNCOLOURED) continue;
        lowest = colour[column] = __builtin_ctzll(~saturation.seen[column]);
        show_colour(graph, &saturation, colour, column);
        level = limit;
    }
    for (int level = 0; level <= MOST_SATURATED; level++) free(saturation.queues[level].items);
    free(saturation.seen);
    return lowest + 1 < limit ? colours_in(graph, colour) : limit;
}

/* Culberson's order: the columns of each colour together, the last colour first. */
static int32_t recolour(Graph* graph, int32_t* colour, int32_t count) {
    size_t* const next = ebbtide_zeros((size_t)count + 1, sizeof *next);
    uint32_t* const order = ebbtide_zeros(graph->open_count, sizeof *order);
    for (size_t k = 0; k < graph->open_count; k++) next[count - colour[graph->open[k]]]++;
    for (int32_t k = 0; k < count; k++) next[k + 1] += next[k];
    for (size_t k = 0; k < graph->open_count; k++)
        order[next[count - 1 - colour[graph->open[k]]]++] = graph->open[k];
    count = colour_in_order(graph, order, colour);
    free(order);
    free(next);
    return count;
}

static void improve(Graph* graph, int32_t* colour, int32_t count, int64_t fewest, double steps) {
    const size_t bytes = graph->pattern->columns * sizeof *colour;
    int32_t* const trial = ebbtide_zeros(bytes, 1);
    for (int attempt = 0; attempt <= RECOLOURINGS && count > fewest && attempt * steps < EFFORT; attempt++) {
        if (attempt == 0 && count > MOST_SATURATED) continue;
        memcpy(trial, colour, bytes);
        const int32_t found =
            attempt == 0 ? colour_by_saturation(graph, trial, count) : recolour(graph, trial, count);
        if (found > count || (attempt == 0 && found == count)) continue;
        memcpy(colour, trial, bytes);
        count = found;
    }
    free(trial);
}

void ebbtide_colour_columns(const Rows* pattern, int32_t* colour) {
    Graph graph = {.pattern = pattern, .open = ebbtide_zeros(pattern->columns, sizeof(uint32_t))};
    transpose(&graph);
    for (uint32_t column = 0; column < pattern->columns; column++)
        if (colour[column] == UNCOLOURED && graph.first_row[column] < graph.first_row[column + 1])
            graph.open[graph.open_count++] = column;
    int64_t longest = 0;
    double steps = 0;
    for (size_t row = 0; row < pattern->rows; row++) {
        const int64_t length = pattern->start[row + 1] - pattern->start[row];
        if (length > longest) longest = length;
        steps += (double)length * (double)length;
    }
    const int32_t given = colours_in(&graph, colour);
    if (given == 0 && (size_t)longest == graph.open_count) {
        for (size_t k = 0; k < graph.open_count; k++) colour[graph.open[k]] = (int32_t)k;
    } else if (graph.open_count > 0) {
        graph.taken = ebbtide_zeros((size_t)given + graph.open_count + 1, sizeof *graph.taken);
        const int32_t count = colour_in_order(&graph, graph.open, colour);
        improve(&graph, colour, count, longest > given ? longest : given, steps);
    }
    free(graph.first_row);
    free(graph.rows);
    free(graph.open);
    free(graph.taken);
}
