/* From the sets of the outputs to the arrays of a matrix, and the plan for filling them. */
#include "ebbtide_sparsity.h"

int64_t ebbtide_number_side(const Plan* plan, Elements* side) {
    const Ranks* const team = &plan->team;
    const bool is_input = side == &plan->inputs;
    const char* const what = is_input ? "column" : "row";
    if (side->is_numbered && (int64_t)side->given.count != side->elements)
        ebbtide_stop_with("%s was given %lld %s numbers, but its %s have %lld elements", plan->name,
                          (long long)side->given.count, what, is_input ? "inputs" : "outputs",
                          (long long)side->elements);
    if (ebbtide_most(team, side->is_numbered) != side->is_numbered)
        ebbtide_stop_with("%s was given %s numbers on some ranks only", plan->name, what);
    Numbers* counts = ebbtide_new_lists(team);
    for (int rank = team->rank + 1; rank < team->size; rank++) EBBTIDE_APPEND(counts[rank], side->elements);
    counts = ebbtide_exchange(team, counts);
    int64_t first = 0, end = 0;
    for (int rank = 0; rank < team->rank; rank++) first += counts[rank].items[0];
    ebbtide_free_lists(team, counts);

    free(side->number);
    side->number = ebbtide_zeros((size_t)side->elements, sizeof *side->number);
    for (int64_t k = 0; k < side->elements; k++) {
        side->number[k] = !side->is_numbered                  ? first + k
                          : side->given.items[k] < plan->base ? -1
                                                              : side->given.items[k] - plan->base;
        if (side->number[k] >= end) end = side->number[k] + 1;
    }
    return ebbtide_most(team, end);
}

static void list_rows(ebbtide_jacobian* jacobian) {
    const Plan* const plan = jacobian->plan;
    const size_t outputs = (size_t)plan->outputs.elements;
    jacobian->row_start = ebbtide_zeros(outputs + 1, sizeof(int64_t));
    jacobian->row_number = ebbtide_zeros(outputs, sizeof(int64_t));
    Numbers columns = {0};
    EBBTIDE_MAKE_ROOM(columns, 1);
    int64_t row = 0;
    for (size_t output = 0; output < outputs; output++) {
        if (plan->outputs.number[output] < 0) continue;
        ebbtide_list_set(plan->sets[output], &columns);
        jacobian->row_number[row] = plan->outputs.number[output];
        jacobian->row_start[++row] = (int64_t)columns.count;
    }
    if (columns.count > UINT32_MAX || outputs * (size_t)plan->directions > UINT32_MAX)
        ebbtide_stop_with("%s has more than 2^32 entries on one rank", plan->name);
    jacobian->rows = row;
    jacobian->nonzeros = (int64_t)columns.count;
    jacobian->column = columns.items;
}

static void refuse_repeated_rows(const ebbtide_jacobian* jacobian) {
    Index seen = {0};
    for (int64_t row = 0; row < jacobian->rows; row++)
        if (ebbtide_index_of(&seen, jacobian->row_number[row]) != row)
            ebbtide_stop_with("%s was given the row number %lld twice", jacobian->plan->name,
                              (long long)jacobian->row_number[row] + jacobian->base);
    ebbtide_free_index(&seen);
}

/* Sets the colour of each input, and returns that of each entry. */
static uint32_t* find_colours(ebbtide_jacobian* jacobian) {
    Plan* const plan = jacobian->plan;
    const Elements* const inputs = &plan->inputs;
    const bool is_indexed = plan->team.size > 1 || inputs->is_numbered;
    Index index = {0};
    for (int64_t k = 0; k < inputs->elements && is_indexed; k++)
        if (inputs->number[k] >= 0) ebbtide_index_of(&index, inputs->number[k]);
    uint32_t* const entries = ebbtide_zeros((size_t)jacobian->nonzeros, sizeof *entries);
    for (int64_t k = 0; k < jacobian->nonzeros; k++)
        entries[k] =
            is_indexed ? ebbtide_index_of(&index, jacobian->column[k]) : (uint32_t)jacobian->column[k];

    const Rows pattern = {(size_t)jacobian->rows, is_indexed ? index.keys.count : (size_t)inputs->elements,
                          jacobian->row_start, entries};
    int32_t* const colour = ebbtide_zeros(pattern.columns, sizeof *colour);
    for (size_t k = 0; k < pattern.columns; k++) colour[k] = UNCOLOURED;
    if (plan->team.size > 1)
        ebbtide_colour_together(&plan->team, &pattern, &index, colour);
    else
        ebbtide_colour_columns(&pattern, colour);

    plan->colour = ebbtide_zeros((size_t)inputs->elements, sizeof *plan->colour);
    for (int64_t k = 0; k < inputs->elements; k++)
        plan->colour[k] = !is_indexed             ? colour[k]
                          : inputs->number[k] < 0 ? UNCOLOURED
                                                  : colour[ebbtide_index_of(&index, inputs->number[k])];
    int64_t count = 0;
    for (int64_t k = 0; k < jacobian->nonzeros; k++) {
        entries[k] = (uint32_t)colour[entries[k]];
        if (entries[k] >= count) count = (int64_t)entries[k] + 1;
    }
    jacobian->colours = ebbtide_most(&plan->team, count);
    ebbtide_free_index(&index);
    free(colour);
    return entries;
}

static void plan_moves(const ebbtide_jacobian* jacobian, const uint32_t* colour) {
    Plan* const plan = jacobian->plan;
    const uint32_t directions = (uint32_t)plan->directions;
    plan->passes = (jacobian->colours + directions - 1) / directions;
    size_t* const first = plan->first_move = ebbtide_zeros((size_t)plan->passes + 2, sizeof *first);
    plan->moves = ebbtide_zeros((size_t)jacobian->nonzeros, sizeof *plan->moves);
    for (int64_t k = 0; k < jacobian->nonzeros; k++) first[colour[k] / directions + 2]++;
    for (int64_t pass = 0; pass < plan->passes; pass++) first[pass + 2] += first[pass + 1];
    const int64_t* start = jacobian->row_start;
    for (uint32_t output = 0; output < plan->outputs.elements; output++) {
        if (plan->outputs.number[output] < 0) continue;
        for (int64_t k = start[0]; k < start[1]; k++)
            plan->moves[first[colour[k] / directions + 1]++] =
                (Placement){output * directions + colour[k] % directions, (uint32_t)k};
        start++;
    }
}

void ebbtide_lay_out(ebbtide_jacobian* jacobian) {
    Plan* const plan = jacobian->plan;
    ebbtide_fetch_sets();
    list_rows(jacobian);
    ebbtide_close_sets();
    if (plan->outputs.is_numbered) refuse_repeated_rows(jacobian);
    uint32_t* const colour = find_colours(jacobian);
    plan_moves(jacobian, colour);
    free(colour);
    jacobian->value = ebbtide_zeros((size_t)jacobian->nonzeros, sizeof(double));
    if (jacobian->base == 0) return;
    for (int64_t k = 0; k < jacobian->nonzeros; k++) jacobian->column[k] += jacobian->base;
    for (int64_t row = 0; row < jacobian->rows; row++) jacobian->row_number[row] += jacobian->base;
    for (int64_t row = 0; row <= jacobian->rows; row++) jacobian->row_start[row] += jacobian->base;
}
