/* Stops the program at the head, and runs the scripts of `check` in copies of it. */
#define _GNU_SOURCE
#include "ebbtide_probe.h"

#include "ebbtide_probe_script.h"
#include "ebbtide_rank.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* The linker makes this a name of the probe. C calls it through the pointer, which is null in the copies. */
void ebbtidegate_(void);
void (*volatile ebbtide_gate)(void) = ebbtidegate_;

static struct ebbtide_script* script;
static struct ebbtide_instruction* now;
static const int64_t* answers;
static double* values;
static struct place {
    void* address;
    int bytes;
}* stored; /* for each value */
static FILE* notes;
static struct ebbtide_note elements;
static int64_t repeats;

__attribute__((constructor(103))) static void start(void) { script = ebbtide_rank_map("script"); }

void ebbtide_probe_note(const struct ebbtide_note* note) { fwrite(note, sizeof *note, 1, notes); }

static void open_notes(void) {
    notes = fopen(ebbtide_rank_path("notes"), "w");
    ebbtide_rank_require(notes != NULL, "ebbtide: the probe's notes");
}

static void begin_script(void) {
    script = ebbtide_rank_map("script");
    values = ebbtide_rank_map("values");
    open_notes();
    answers = (const int64_t*)((struct ebbtide_instruction*)(script + 1) + script->instructions);
    stored = calloc((size_t)script->values + 1, sizeof *stored);
    ebbtide_rank_require(stored != NULL, "ebbtide: the probe's memory");
    script->is_in_team = omp_get_level() > 0;
    omp_set_dynamic(0);
    omp_set_num_threads((int)script->threads);
}

/* Whether a template's __PRETTY_FUNCTION__ has each of the `arguments`, which end in blanks. */
int ebbtide_is_instance(const char* function, const char* arguments) {
    for (size_t length; (length = strcspn(arguments, " ")) > 0; arguments += length + 1) {
        do function = strstr(function, " = ");
        while (function && (function += 3,
                            strncmp(function, arguments, length) != 0 || !strchr(";,]", function[length])));
        if (!function) return 0;
    }
    return 1;
}

int ebbtide_probe_arrive(void) {
    if (!ebbtide_gate || __atomic_add_fetch(&script->arrivals, 1, __ATOMIC_RELAXED) != script->wanted_arrival)
        return 0;
    ebbtide_gate = NULL;
    /* A copy has only this thread, and would wait for the others of a team. */
    if (omp_get_level() == 0) omp_pause_resource_all(omp_pause_soft);
    open_notes();
    ebbtide_probe_note_heap();
    ebbtide_rank_require(fclose(notes) == 0, "ebbtide: the probe's notes");
    ebbtide_rank_serve();
    begin_script();
    return 1;
}

static void measure(int sign) {
    struct rusage usage;
    struct timespec time;
    if (sign < 0) getrusage(RUSAGE_SELF, &usage);
    clock_gettime(CLOCK_MONOTONIC, &time);
    if (sign > 0) getrusage(RUSAGE_SELF, &usage);
    now->nanoseconds += sign * (time.tv_sec * INT64_C(1000000000) + time.tv_nsec);
    now->more_bytes += sign * usage.ru_maxrss * INT64_C(1024);
}

static void note_elements(void) {
    if (elements.last > 0) ebbtide_probe_note(&elements);
    elements.last = 0;
}

static double read_place(struct place place) {
    if (!place.address) return 0;
    return place.bytes == sizeof(float) ? *(const float*)place.address : *(const double*)place.address;
}

/* Whether it needs the probe. */
static int begin_instruction(void) {
    switch (now->action) {
    case EBBTIDE_FETCH_TWIN:
        for (; now->seen < now->count; now->seen++)
            values[now->at + now->seen] = read_place(stored[now->at + now->seen]);
        return 0;
    case EBBTIDE_TWIN_ZEROS:
    case EBBTIDE_TWIN_COPY:
        ebbtide_probe_add_twin((char*)(intptr_t)now->at, now->count, now->action == EBBTIDE_TWIN_COPY);
        return 0;
    case EBBTIDE_RELOCATE: ebbtide_probe_relocate(); return 0;
    case EBBTIDE_STEP:
        repeats = now->count - 1;
        alarm((unsigned)script->seconds);
        measure(-1);
        return 1;
    default: alarm((unsigned)script->seconds); return 1;
    }
}

int ebbtide_probe_next(void) {
    if (repeats-- > 0) return (int)now->step;
    if (now && now->action == EBBTIDE_STEP) measure(1);
    note_elements();
    while (script->begun < script->instructions) {
        now = (struct ebbtide_instruction*)(script + 1) + script->begun++;
        if (begin_instruction()) return (int)now->step;
    }
    script->overrun = ebbtide_probe_overrun();
    ebbtide_rank_require(fclose(notes) == 0, "ebbtide: the probe's notes");
    ebbtide_rank_done();
}

static void survey(int64_t address, int bytes) {
    if (elements.last == 1) elements.first = address - elements.address;
    if (address != elements.address + elements.last * elements.first) note_elements();
    if (elements.last == 0)
        elements =
            (struct ebbtide_note){EBBTIDE_ELEMENTS, script->begun - 1, .address = address, .bytes = bytes};
    elements.last++;
}

static void visit(void* element, int bytes) {
    if ((uintptr_t)element < 4096) return; /* behind a null pointer */
    const int64_t k = now->seen++;
    if (now->action == EBBTIDE_SURVEY) survey((intptr_t)element, bytes);
    if (now->action == EBBTIDE_SURVEY || now->action == EBBTIDE_STEP || k >= now->count) return;
    double* value = &values[now->at + k];
    const struct place place = {now->action == EBBTIDE_STORE_TWIN ? ebbtide_probe_twin(element) : element,
                                bytes};
    if (now->action == EBBTIDE_STORE_TWIN) stored[now->at + k] = place;
    if (now->action == EBBTIDE_FETCH)
        *value = read_place(place);
    else if (*value == *value && bytes == sizeof(float))
        *(float*)place.address = (float)*value;
    else if (*value == *value)
        *(double*)place.address = *value;
}

void ebbtide_probe_float(const volatile float* element) { visit((void*)element, sizeof *element); }
void ebbtide_probe_double(const volatile double* element) { visit((void*)element, sizeof *element); }

void ebbtide_probe_whole(double value) {
    if (now->action == EBBTIDE_FETCH && now->seen < now->count) values[now->at + now->seen] = value;
    now->seen++;
}

void ebbtide_probe_loop(int dimension, long first, long last) {
    if (dimension >= EBBTIDE_DIMENSIONS) return;
    if (now->loops[dimension]++ > 0 && (now->first[dimension] != first || now->last[dimension] != last))
        now->is_ragged = 1;
    now->first[dimension] = first;
    now->last[dimension] = last;
}

void ebbtide_probe_ask(int level, const volatile void* start, long row_bytes, int hint, long first,
                       long last) {
    if (now->action != EBBTIDE_SURVEY || now->answers[level] >= 0) return;
    ebbtide_probe_note(&(struct ebbtide_note){EBBTIDE_QUESTION, script->begun - 1, level, hint,
                                              (intptr_t)start, row_bytes, first, last});
}

/* Fortran checks the type of what it passes. */
void ebbtide_probe_ask_float(int level, const float* start, long row_bytes, int hint, long first, long last) {
    ebbtide_probe_ask(level, start, row_bytes, hint, first, last);
}

void ebbtide_probe_ask_double(int level, const double* start, long row_bytes, int hint, long first,
                              long last) {
    ebbtide_probe_ask(level, start, row_bytes, hint, first, last);
}

long ebbtide_probe_answer(int level) {
    static int is_last = 1;
    is_last = !is_last;
    if (now->answers[level] < 0 || now->answers[level] == now->answers_end[level]) return -is_last;
    return answers[now->answers[level]++];
}
