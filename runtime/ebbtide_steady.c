/* Fixed-point loops: undoes the iterations that are made at the solution, and reads a stored one again. */
#include "ebbtide_internal.h"

void ebbtide_keep(ebbtide_tape* tape, int32_t element_bytes, const void* first, const void* last) {
    const int rises = (const char*)first <= (const char*)last;
    const char* begin = rises ? first : last;
    const int64_t bytes = (const char*)(rises ? last : first) - begin + element_bytes;
    ebbtide_push_array(tape, begin, bytes);
    ebbtide_push_pointer(tape, begin);
    ebbtide_push_long(tape, bytes);
}

void ebbtide_put_back(ebbtide_tape* tape) {
    for (int64_t bytes = ebbtide_pop_long(tape); bytes > 0; bytes = ebbtide_pop_long(tape))
        ebbtide_pop_array(tape, ebbtide_pop_pointer(tape), bytes);
}

int64_t ebbtide_locate(const void* element) { return (intptr_t)element; }

void ebbtide_store_all(int32_t begins) { ebbtide_storing_all += begins ? 1 : -1; }

typedef struct {
    Reprieve reprieve;
    ebbtide_tape full, read; /* the tape before a whole reading, and after */
    int64_t readings;
} Rereading;

int64_t ebbtide_begin_rereading(ebbtide_tape* tape) {
    Rereading* rereading = ebbtide_allocate(1, sizeof *rereading);
    *rereading = (Rereading){.full = *tape};
    ebbtide_begin_reprieve(&rereading->reprieve);
    return (intptr_t)rereading;
}

void ebbtide_reread(int64_t handle, ebbtide_tape* tape) {
    Rereading* rereading = ebbtide_from_handle(handle);
    if (++rereading->readings == 2) rereading->read = *tape;
    *tape = rereading->full;
}

void ebbtide_end_rereading(int64_t handle, ebbtide_tape* tape) {
    Rereading* rereading = ebbtide_from_handle(handle);
    if (rereading->readings > 1) *tape = rereading->read;
    ebbtide_end_reprieve();
    ebbtide_free(rereading);
}
