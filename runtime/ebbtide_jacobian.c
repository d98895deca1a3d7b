/* A call of a generated Jacobian: whether its pattern still holds, and the passes of the tangent. */
#include "ebbtide_sparsity.h"

#include <math.h>
#include <string.h>

enum { FINDING_PATTERN = -2, BEFORE_PASSES = -1 };
enum { THREADS_FROM = 1 << 16 }; /* reals */

static _Thread_local uint64_t key;

void ebbtide_note(int64_t value) { key = ebbtide_mix(key, (uint64_t)value); }

static Plan* plan_of(ebbtide_jacobian* jacobian) {
    if (!jacobian->plan) jacobian->plan = ebbtide_zeros(1, sizeof(Plan));
    return jacobian->plan;
}

static void free_rooms(Plan* plan) {
    for (; plan->rooms.count > 0; plan->rooms.count--)
        ebbtide_unreserve(plan->rooms.items[plan->rooms.count - 1]);
}

static void free_pattern(ebbtide_jacobian* jacobian) {
    Plan* const plan = jacobian->plan;
    void* const blocks[] = {jacobian->row_start, jacobian->column, jacobian->value, jacobian->row_number,
                            plan->colour,        plan->moves,      plan->first_move};
    for (size_t k = 0; k < sizeof blocks / sizeof *blocks; k++) free(blocks[k]);
    free_rooms(plan);
}

void ebbtide_jacobian_free(ebbtide_jacobian* jacobian) {
    Plan* const plan = jacobian->plan;
    if (!plan) return;
    free_pattern(jacobian);
    void* const blocks[] = {plan->inputs.given.items, plan->inputs.number,      plan->outputs.given.items,
                            plan->outputs.number,     (void*)plan->rooms.items, plan};
    for (size_t k = 0; k < sizeof blocks / sizeof *blocks; k++) free(blocks[k]);
    *jacobian = (ebbtide_jacobian){.base = jacobian->base};
}

static void set_numbers(Plan* plan, Elements* side, int64_t count, const int64_t* numbers) {
    const size_t length = numbers && count > 0 ? (size_t)count : 0, bytes = length * sizeof *numbers;
    if (side->is_numbered == (numbers != NULL) && side->given.count == length &&
        (length == 0 || memcmp(side->given.items, numbers, bytes) == 0))
        return;
    plan->is_current = false;
    side->is_numbered = numbers != NULL;
    side->given.count = 0;
    for (size_t k = 0; k < length; k++) EBBTIDE_APPEND(side->given, numbers[k]);
}

void ebbtide_jacobian_number_columns(ebbtide_jacobian* jacobian, int64_t count, const int64_t* numbers) {
    Plan* const plan = plan_of(jacobian);
    set_numbers(plan, &plan->inputs, count, numbers);
}

void ebbtide_jacobian_number_rows(ebbtide_jacobian* jacobian, int64_t count, const int64_t* numbers) {
    Plan* const plan = plan_of(jacobian);
    set_numbers(plan, &plan->outputs, count, numbers);
}

void ebbtide_jacobian_verify(ebbtide_jacobian* jacobian, int32_t on) {
    plan_of(jacobian)->verifies = on != 0;
}

void ebbtide_jacobian_begin(ebbtide_jacobian* jacobian, const char* name, int32_t directions,
                            int32_t is_single) {
    Plan* const plan = plan_of(jacobian);
    /* Fortran passes a temporary. */
    strncpy(plan->name, name, sizeof plan->name - 1);
    plan->team = (Ranks){.size = 1};
    plan->directions = directions;
    plan->is_single = is_single != 0;
    plan->inputs.elements = plan->outputs.elements = 0;
    key = ebbtide_mix((uint64_t)jacobian->base, (uint64_t)directions);
    while (*name) ebbtide_note(*name++);
}

void ebbtide_jacobian_count(ebbtide_jacobian* jacobian, int32_t is_output, int64_t elements) {
    (is_output ? &jacobian->plan->outputs : &jacobian->plan->inputs)->elements += elements;
    ebbtide_note(elements);
}

void* ebbtide_jacobian_room(ebbtide_jacobian* jacobian, int32_t number) {
    Plan* const plan = jacobian->plan;
    while (plan->rooms.count <= (size_t)number) {
        void* const room = ebbtide_reserve();
        plan->rooms.items = (void**)ebbtide_with_room((void*)plan->rooms.items, &plan->rooms.capacity,
                                                      plan->rooms.count + 1, sizeof room);
        plan->rooms.items[plan->rooms.count++] = room;
    }
    return plan->rooms.items[number];
}

static void begin_pass(Plan* plan, int64_t pass) {
    plan->pass = pass;
    plan->inputs.done = plan->outputs.done = plan->rows_verified = 0;
}

int32_t ebbtide_jacobian_is_stale(ebbtide_jacobian* jacobian) {
    Plan* const plan = jacobian->plan;
    const int64_t facts[] = {plan->inputs.elements, plan->outputs.elements, plan->team.rank, plan->team.size};
    for (size_t k = 0; k < sizeof facts / sizeof *facts; k++) ebbtide_note(facts[k]);
    plan->pass = BEFORE_PASSES;
    if (!ebbtide_most(&plan->team, !plan->is_current || plan->key != key)) return 0;
    free_pattern(jacobian);
    plan->key = key;
    plan->base = jacobian->base;
    jacobian->columns = ebbtide_number_side(plan, &plan->inputs);
    jacobian->all_rows = ebbtide_number_side(plan, &plan->outputs);
    plan->sets = ebbtide_zeros((size_t)plan->outputs.elements, sizeof *plan->sets);
    ebbtide_open_sets(&plan->team, plan->inputs.number, (size_t)plan->inputs.elements, plan->is_single);
    begin_pass(plan, FINDING_PATTERN);
    return 1;
}

void ebbtide_jacobian_colour(ebbtide_jacobian* jacobian) {
    Plan* const plan = jacobian->plan;
    free_rooms(plan);
    ebbtide_lay_out(jacobian);
    free(plan->sets);
    plan->is_current = true;
    plan->pass = BEFORE_PASSES;
    jacobian->patterns++;
}

int32_t ebbtide_jacobian_next(ebbtide_jacobian* jacobian) {
    Plan* const plan = jacobian->plan;
    begin_pass(plan, plan->pass + 1);
    if (plan->pass < plan->passes) {
        plan->next_move = plan->first_move[plan->pass];
        return 1;
    }
    return plan->pass == plan->passes && ebbtide_most(&plan->team, plan->verifies);
}

/* Returns the first of the elements. */
static int64_t take(const Plan* plan, Elements* side, int64_t elements) {
    side->done += elements;
    if (side->done > side->elements) ebbtide_stop_with("%s changes the extents of its arrays", plan->name);
    return side->done - elements;
}

/* The direction that verifies a matrix: between 1 and 2, and exact in a float. */
static double probe_at(int64_t column) {
    return column < 0 ? 0 : 1 + (double)(ebbtide_mix(1, (uint64_t)column) % 4096) / 4096;
}

static void seed_colours(const Plan* plan, void* first, int32_t bytes, const int32_t* colour, int64_t from,
                         int64_t to) {
    const int64_t directions = plan->directions, lowest = plan->pass * directions;
    memset((char*)first + from * directions * bytes, 0, (size_t)((to - from) * directions * bytes));
    for (int64_t k = from; k < to; k++)
        if ((uint64_t)(colour[k] - lowest) < (uint64_t)directions)
            ebbtide_set_real(first, k * directions + colour[k] - lowest, bytes, 1);
}

void ebbtide_jacobian_seed(ebbtide_jacobian* jacobian, void* first, int64_t elements, int32_t real_bytes) {
    enum { BLOCK = 256 }; /* elements, which stay in the cache between their zeros and their ones */
    Plan* const plan = jacobian->plan;
    const int64_t start = take(plan, &plan->inputs, elements), directions = plan->directions;
    if (plan->pass == FINDING_PATTERN) {
        for (int64_t k = 0; k < elements; k++)
            ebbtide_set_real(first, k, real_bytes, ebbtide_set_of_input((size_t)(start + k)));
    } else if (plan->pass == plan->passes) {
        for (int64_t k = 0; k < elements * directions; k++)
            ebbtide_set_real(first, k, real_bytes, probe_at(plan->inputs.number[start + k / directions]));
    } else if (elements <= BLOCK) {
        seed_colours(plan, first, real_bytes, plan->colour + start, 0, elements);
    } else {
#ifdef _OPENMP
#pragma omp parallel for schedule(static) if (elements * directions >= THREADS_FROM)
#endif
        for (int64_t k = 0; k < elements; k += BLOCK)
            seed_colours(plan, first, real_bytes, plan->colour + start, k,
                         k + BLOCK < elements ? k + BLOCK : elements);
    }
}

void ebbtide_jacobian_clear(ebbtide_jacobian* jacobian, void* first, int64_t elements, int32_t real_bytes) {
    const Plan* const plan = jacobian->plan;
    const int64_t directions = plan->pass == FINDING_PATTERN ? 1 : plan->directions;
    ebbtide_fill(first, NULL, (size_t)(elements * directions * real_bytes));
}

static double size_of(double value) { return value < 0 ? -value : value; }

static void verify_row(const ebbtide_jacobian* jacobian, int64_t row, double tangent) {
    const int64_t base = jacobian->base;
    double product = 0, scale = size_of(tangent);
    for (int64_t k = jacobian->row_start[row] - base; k < jacobian->row_start[row + 1] - base; k++) {
        product += jacobian->value[k] * probe_at(jacobian->column[k] - base);
        scale += size_of(jacobian->value[k]);
    }
    /* A row whose terms cancel is left with rounding errors of the size of the others' entries. */
    const double rounding = jacobian->plan->is_single ? 0x1p-23 : 0x1p-52;
    const double tolerance = (jacobian->plan->is_single ? 1e-3 : 1e-8) * scale;
    if (isfinite(scale) && size_of(product - tangent) > tolerance + 64 * rounding * jacobian->plan->largest)
        ebbtide_stop_with(
            "%s is wrong in row %lld: along a test direction it gives %.17g, and the tangent %.17g",
            jacobian->plan->name, (long long)jacobian->row_number[row], product, tangent);
}

static void verify(const ebbtide_jacobian* jacobian, const void* first, int64_t start, int64_t elements,
                   int32_t real_bytes) {
    Plan* const plan = jacobian->plan;
    if (start == 0) plan->largest = 0;
    for (int64_t k = 0; start == 0 && k < jacobian->nonzeros; k++)
        if (isfinite(jacobian->value[k]) && size_of(jacobian->value[k]) > plan->largest)
            plan->largest = size_of(jacobian->value[k]);
    for (int64_t k = 0; k < elements; k++)
        if (plan->outputs.number[start + k] >= 0)
            verify_row(jacobian, plan->rows_verified++,
                       ebbtide_real_at(first, k * plan->directions, real_bytes));
}

/* The first move of this pass that reads `limit` or beyond. Those of one element are in any order. */
static size_t end_of_moves(const Plan* plan, int64_t limit) {
    size_t low = plan->next_move, high = plan->first_move[plan->pass + 1], step = 1;
    for (; low + step < high && plan->moves[low + step].from < limit; step *= 2) low += step;
    if (low + step < high) high = low + step;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (plan->moves[middle].from < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ebbtide_jacobian_harvest(ebbtide_jacobian* jacobian, const void* first, int64_t elements,
                              int32_t real_bytes) {
    Plan* const plan = jacobian->plan;
    const int64_t start = take(plan, &plan->outputs, elements);
    if (plan->pass == FINDING_PATTERN) {
        for (int64_t k = 0; k < elements; k++)
            plan->sets[start + k] = ebbtide_id_of_set(ebbtide_real_at(first, k, real_bytes));
        return;
    }
    if (plan->pass == plan->passes) {
        verify(jacobian, first, start, elements, real_bytes);
        return;
    }
    const int64_t offset = start * plan->directions;
    const size_t begin = plan->next_move, end = end_of_moves(plan, (start + elements) * plan->directions);
    const Placement* const moves = plan->moves;
    double* const value = jacobian->value;
    plan->next_move = end;
    if (end - begin < THREADS_FROM) {
        for (size_t k = begin; k < end; k++)
            value[moves[k].to] = ebbtide_real_at(first, moves[k].from - offset, real_bytes);
        return;
    }
#ifdef _OPENMP
#pragma omp parallel for schedule(static)
#endif
    for (size_t k = begin; k < end; k++)
        value[moves[k].to] = ebbtide_real_at(first, moves[k].from - offset, real_bytes);
}
