/* What `check` and the probe exchange, in files beside those of ebbtide_rank_protocol.h.
 *   script  a header, instructions and answers
 *   notes   what the program has found out
 * The values of variables pass as doubles. */
#ifndef EBBTIDE_PROBE_SCRIPT_H
#define EBBTIDE_PROBE_SCRIPT_H

#include <stdint.h>

enum { EBBTIDE_LEVELS = 16, EBBTIDE_DIMENSIONS = 32, EBBTIDE_MOST_VALUES = 1 << 25 };

struct ebbtide_script {
    int64_t wanted_arrival, arrivals;
    int64_t threads, seconds;
    int64_t instructions, answers, values; /* how many there are */
    int64_t is_in_team;                    /* the arrival is inside a parallel region */
    int64_t begun;                         /* instructions so far */
    int64_t overrun; /* the start of a block whose twin was written just outside, or 0 */
};

enum ebbtide_action {
    EBBTIDE_STEP,       /* takes the step, `count` times */
    EBBTIDE_SURVEY,     /* notes where the elements lie, and the questions that have no answer yet */
    EBBTIDE_FETCH,      /* copies the elements to the shared values */
    EBBTIDE_STORE,      /* and back, but for NaNs */
    EBBTIDE_STORE_TWIN, /* stores into their twins */
    EBBTIDE_FETCH_TWIN, /* no step: reads the places that those values were stored into */
    EBBTIDE_TWIN_ZEROS, /* no step: gives the `count` bytes at `at` a twin; these come in rising order */
    EBBTIDE_TWIN_COPY,  /* the same for memory that holds pointers */
    EBBTIDE_RELOCATE    /* no step: makes the pointers in those copies point at twins */
};

struct ebbtide_instruction {
    int64_t action, step;
    int64_t at, count;               /* among the values */
    int64_t answers[EBBTIDE_LEVELS]; /* where those of each level begin and end; -1 if there are none yet */
    int64_t answers_end[EBBTIDE_LEVELS];
    /* What came of it. */
    int64_t seen;
    int64_t first[EBBTIDE_DIMENSIONS], last[EBBTIDE_DIMENSIONS], loops[EBBTIDE_DIMENSIONS];
    int64_t is_ragged;
    int64_t nanoseconds, more_bytes;
};

enum ebbtide_note_kind {
    EBBTIDE_BLOCK,    /* an allocation of `bytes` */
    EBBTIDE_QUESTION, /* the arguments of ebbtide_probe_ask */
    EBBTIDE_ELEMENTS  /* `last` elements of `bytes`, which lie `first` bytes apart */
};

struct ebbtide_note {
    int64_t kind, instruction, level, hint;
    int64_t address, bytes, first, last;
};

/* Between the files of this runtime. */
void ebbtide_probe_note(const struct ebbtide_note* note);
/* Notes every allocation, and follows no more of them. */
void ebbtide_probe_note_heap(void);
void ebbtide_probe_add_twin(char* start, int64_t bytes, int is_copy);
void ebbtide_probe_relocate(void);
int64_t ebbtide_probe_overrun(void);

#endif
