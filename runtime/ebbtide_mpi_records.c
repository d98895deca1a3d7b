/* Derivatives of records, which have an array for each field. A map says where each field lies in the buffer.
 * It is a chain of fields, and stands in for a derivative as an odd address. */
#include "ebbtide_mpi_internal.h"

#include <string.h>

typedef struct Field {
    const struct Field* earlier; /* null at the chain's end, which is no field */
    char* derivative;
    int64_t record_bytes, offset, reals;
    struct Field* next_in_bucket;
} Field;

/* Each step builds its maps anew, and tapes point at them, so equal ones are shared. */
static Field** buckets;
static size_t bucket_count, field_count;

static Field** bucket_of(const Field* field) {
    const uint64_t key =
        (uintptr_t)field->earlier + 31 * (uintptr_t)field->derivative + (uint64_t)field->offset;
    return &buckets[(key * 0x9E3779B97F4A7C15u >> 32) % bucket_count];
}

static void insert(Field* field) {
    field->next_in_bucket = *bucket_of(field);
    *bucket_of(field) = field;
}

static void free_field(Field* field) { ebbtide_free(field); }

/* Hands each field to `take`, and leaves `count` buckets. */
static void replace_buckets(size_t count, void (*take)(Field*)) {
    Field** const old = buckets;
    const size_t old_count = bucket_count;
    buckets = count > 0 ? (Field**)ebbtide_mpi_stage((int64_t)(count * sizeof(Field*))) : NULL;
    bucket_count = count;
    for (size_t k = 0; k < count; k++) buckets[k] = NULL;
    for (size_t k = 0; k < old_count; k++)
        for (Field *field = old[k], *next = NULL; field; field = next) {
            next = field->next_in_bucket;
            take(field);
        }
    ebbtide_free((void*)old);
}

void ebbtide_mpi_forget_maps(void) {
    replace_buckets(0, free_field);
    field_count = 0;
}

static void* as_map(Field wanted) {
    if (field_count == bucket_count) replace_buckets(2 * bucket_count + 31, insert);
    Field* field = *bucket_of(&wanted);
    while (field && memcmp(field, &wanted, offsetof(Field, next_in_bucket)) != 0)
        field = field->next_in_bucket;
    if (!field) {
        field = ebbtide_mpi_stage(sizeof *field);
        *field = wanted;
        insert(field);
        field_count++;
    }
    return (char*)field + 1;
}

static const Field* last_field(const void* map) { return (const Field*)((const char*)map - 1); }

void* ebbtide_mpi_records(int record_bytes) { return as_map((Field){.record_bytes = record_bytes}); }

void* ebbtide_mpi_field(void* map, int offset, int reals, const void* derivative) {
    const Field* earlier = last_field(map);
    return derivative
               ? as_map((Field){earlier, (void*)derivative, earlier->record_bytes, offset, reals, NULL})
               : map;
}

int ebbtide_mpi_offset(const void* record, const void* field) {
    return (int)((intptr_t)field - (intptr_t)record);
}

typedef struct {
    Move move;
    int real_bytes;
    const Field* fields;
    char* staged; /* null if the bytes are only counted */
} Job;

/* Returns how many bytes of the piece lie in fields. */
static int64_t move_piece(const Job* job, int64_t begin, int64_t end, int64_t done) {
    int64_t moved = 0;
    for (const Field* field = job->fields; field->earlier; field = field->earlier) {
        const int64_t size = field->record_bytes, bytes = field->reals * job->real_bytes;
        for (int64_t record = (begin - field->offset) / size - 1; record * size + field->offset < end;
             record++) {
            const int64_t start = record * size + field->offset;
            const int64_t from = start > begin ? start : begin,
                          to = start + bytes < end ? start + bytes : end;
            if (from >= to) continue;
            moved += to - from;
            if (job->staged)
                ebbtide_mpi_move_reals(job->move, job->real_bytes,
                                       field->derivative + record * bytes + (from - start),
                                       job->staged + done + (from - begin), to - from);
        }
    }
    return moved;
}

static int64_t move_shape(const Job* job, const Shape* shape, int64_t offset, int64_t bytes) {
    const Stripe *first = shape->stripes.items, *end = first + shape->stripes.count;
    if (first->bytes == shape->bytes && shape->bytes == shape->extent)
        return move_piece(job, offset + first->offset, offset + first->offset + bytes, 0);
    int64_t moved = 0;
    for (int64_t done = 0; done < bytes; offset += shape->extent)
        for (const Stripe* stripe = first; stripe < end; stripe++)
            for (int64_t k = 0; k < stripe->count && done < bytes; k++) {
                const int64_t begin = offset + stripe->offset + k * stripe->stride;
                const int64_t part = stripe->bytes < bytes - done ? stripe->bytes : bytes - done;
                moved += move_piece(job, begin, begin + part, done);
                done += part;
            }
    return moved;
}

void ebbtide_mpi_move_derivative(Move move, const Layout* layout, int real_bytes, void* derivative,
                                 int64_t first_item, void* staged, int64_t bytes) {
    const int64_t offset = first_item * layout->reals.extent;
    if ((uintptr_t)derivative % 2 == 0 || bytes == 0) {
        ebbtide_mpi_move(move, &layout->reals, real_bytes, derivative ? (char*)derivative + offset : NULL,
                         staged, bytes);
        return;
    }
    Job job = {move, real_bytes, last_field(derivative), NULL};
    if (layout->is_mixed && move_shape(&job, &layout->whole, offset, layout->whole.bytes) !=
                                move_shape(&job, &layout->reals, offset, layout->reals.bytes))
        ebbtide_mpi_fail(
            "a field of this record has a derivative, but the datatype does not name it as reals "
            "of %d bytes; name it so, or send the whole record as MPI_BYTE",
            real_bytes);
    if (move == PACK || move == TAKE) memset(staged, 0, (size_t)bytes);
    job.staged = staged;
    move_shape(&job, &layout->reals, offset, bytes);
}
