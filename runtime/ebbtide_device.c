/* The calls of ebbtide_device.h. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* recursive mutexes */
#endif
#include "ebbtide_device_internal.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARRAYS = 512 }; /* of one kernel; its arguments could not hold more */
typedef enum { QUIET, INFO, DEBUG } Verbosity;

typedef struct {
    const char* array;
    Span span;
    bool writes;
    Mirror* mirror; /* null if the kernel needs none */
} Argument;

const ebbtide_backend* ebbtide_backend_in_use;
ebbtide_device_counts ebbtide_counts;

/* The first is held from a begin to its end. Other threads may free pool blocks meanwhile, under the second.
 */
static pthread_mutex_t session_lock, table_lock;
static pthread_once_t started = PTHREAD_ONCE_INIT;
static atomic_int depth;
static Verbosity verbosity;
static const char* device_name = "the device";
static ebbtide_device_counts counts_at_begin;
static Argument arguments[MOST_ARRAYS];
static size_t argument_count;
static bool is_launched = true;
static Buffer callers_memory; /* stands for all that kernels reach as it is */
static const Span everything = {NULL,
                                (char*)UINTPTR_MAX}; /* NOLINT(performance-no-int-to-ptr): an upper bound */

static void start(void) {
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&session_lock, &recursive);
    pthread_mutex_init(&table_lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    const char* level = getenv("EBBTIDE_LOG");
    verbosity = !level                        ? QUIET
                : strcmp(level, "debug") == 0 ? DEBUG
                : strcmp(level, "info") == 0  ? INFO
                                              : QUIET;
}

void ebbtide_device_fail(const char* format, ...) {
    static char message[1 << 14];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    ebbtide_stop(message);
}

void ebbtide_trace(const char* format, ...) {
    if (verbosity < DEBUG) return;
    char line[256];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    fprintf(stderr, "ebbtide: %s\n", line);
}

bool ebbtide_lock_device(void) {
    if (depth == 0) return false;
    pthread_mutex_lock(&table_lock);
    if (depth > 0) return true;
    pthread_mutex_unlock(&table_lock);
    return false;
}

void ebbtide_unlock_device(void) { pthread_mutex_unlock(&table_lock); }

int ebbtide_choose_device(int count) {
    static const char* const ranks[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID"};
    const char* chosen = getenv("EBBTIDE_DEVICE");
    if (chosen && *chosen) {
        char* end = NULL;
        const long number = strtol(chosen, &end, 10);
        if (*end || number < 0 || number >= count)
            ebbtide_device_fail("EBBTIDE_DEVICE is '%s', but the devices here are numbered 0 to %d", chosen,
                                count - 1);
        return (int)number;
    }
    for (size_t k = 0; k < sizeof ranks / sizeof *ranks; k++) {
        const char* rank = getenv(ranks[k]);
        if (rank) return (int)(labs(strtol(rank, NULL, 10)) % count);
    }
    return -1;
}

void ebbtide_device_begin(const ebbtide_backend* backend) {
    pthread_once(&started, start);
    pthread_mutex_lock(&session_lock);
    pthread_mutex_lock(&table_lock);
    if (backend != ebbtide_backend_in_use && depth > 0)
        ebbtide_device_fail("code for one kind of device was called while another's arrays are on %s",
                            device_name);
    if (backend != ebbtide_backend_in_use && ebbtide_backend_in_use) {
        ebbtide_finish_streams();
        ebbtide_free_spare_buffers();
    }
    if (depth++ == 0) {
        ebbtide_backend_in_use = backend;
        device_name = backend->enter();
        counts_at_begin = ebbtide_counts;
        ebbtide_device = &ebbtide_checkpoint_hooks;
    }
    pthread_mutex_unlock(&table_lock);
}

static void log_session(void) {
    const ebbtide_device_counts *now = &ebbtide_counts, *then = &counts_at_begin;
    fprintf(stderr,
            "ebbtide: on %s: %lld launches; %lld bytes to the device in %lld transfers, %lld bytes to the "
            "host in %lld, "
            "%lld bytes within the device\n",
            device_name, (long long)(now->launches - then->launches),
            (long long)(now->bytes_to_device - then->bytes_to_device),
            (long long)(now->uploads - then->uploads), (long long)(now->bytes_to_host - then->bytes_to_host),
            (long long)(now->downloads - then->downloads),
            (long long)(now->bytes_within_device - then->bytes_within_device));
}

void ebbtide_device_end(void) {
    if (!ebbtide_lock_device()) ebbtide_device_fail("ebbtide_device_end was called without a begin");
    if (depth == 1) {
        ebbtide_bring_back(everything, false);
        ebbtide_forget_span(everything);
        if (ebbtide_backend_in_use->leave()) ebbtide_note_streams_finished();
        if (verbosity >= INFO) log_session();
        ebbtide_device = NULL;
    }
    depth--;
    ebbtide_unlock_device();
    pthread_mutex_unlock(&session_lock);
}

void ebbtide_device_count(ebbtide_device_counts* counts) { *counts = ebbtide_counts; }

const char* ebbtide_device_name(void) { return device_name; }

int64_t ebbtide_device_stride(const void* element, const void* next, int32_t element_bytes) {
    const int64_t bytes = (intptr_t)next - (intptr_t)element;
    if (bytes % element_bytes != 0)
        ebbtide_device_fail(
            "the elements of an array lie %lld bytes apart, which is no multiple of their size",
            (long long)bytes);
    return bytes / element_bytes;
}

static Span span_of(const void* array, int64_t first, int64_t last, int32_t element_bytes) {
    if (!array || last < first) return (Span){NULL, NULL};
    return (Span){(char*)array + first * element_bytes, (char*)array + (last + 1) * element_bytes};
}

static Mirror* declared_at(const void* array) {
    Mirror* mirror = ebbtide_find_mirror(span_of(array, 0, 0, 1));
    return mirror && mirror->is_whole && mirror->span.begin == array ? mirror : NULL;
}

static ebbtide_residence residence_of(Span span) {
    return ebbtide_length(span) == 0 || ebbtide_find_mirror(span)
               ? EBBTIDE_ON_HOST
               : ebbtide_backend_in_use->residence(span.begin);
}

void ebbtide_device_declare(const void* array, int64_t bytes, int32_t contents) {
    if (!ebbtide_lock_device()) return;
    const Span span = span_of(array, 0, bytes - 1, 1);
    const Mirror* known = declared_at(array);
    const bool is_known = contents == EBBTIDE_VALUES && known && known->span.end == span.end;
    if (contents == EBBTIDE_VALUES && !is_known) ebbtide_bring_back(span, false);
    if (!is_known) ebbtide_forget_span(span);
    if (!is_known && ebbtide_length(span) > 0 && residence_of(span) == EBBTIDE_ON_HOST) {
        Mirror* mirror = ebbtide_add_mirror(span);
        mirror->is_whole = true;
        mirror->starts_zero = contents == EBBTIDE_ZEROS;
        if (contents == EBBTIDE_VALUES) mirror->stale = span;
    }
    ebbtide_unlock_device();
}

int32_t ebbtide_device_knows(const void* array) {
    if (!ebbtide_lock_device()) return 0;
    const bool is_known = declared_at(array) || residence_of(span_of(array, 0, 0, 1)) != EBBTIDE_ON_HOST;
    ebbtide_unlock_device();
    return is_known;
}

/* Returns whether the span is memory that kernels reach as it is. */
static bool wait_if_shared(Span span) {
    const ebbtide_residence residence = residence_of(span);
    if (residence == EBBTIDE_ON_DEVICE)
        ebbtide_device_fail(
            "a statement that runs on the host needs an array that only the device holds; pass that array in "
            "host or managed memory");
    if (residence == EBBTIDE_ON_BOTH) ebbtide_finish_streams();
    return residence == EBBTIDE_ON_BOTH;
}

static void host_uses(Span span, bool writes) {
    if (!ebbtide_lock_device()) return;
    if (!wait_if_shared(span)) ebbtide_bring_back(span, writes);
    ebbtide_unlock_device();
}

void ebbtide_host_reads(const void* array, int64_t first, int64_t last, int32_t element_bytes) {
    host_uses(span_of(array, first, last, element_bytes), false);
}

void ebbtide_host_writes(const void* array, int64_t first, int64_t last, int32_t element_bytes) {
    host_uses(span_of(array, first, last, element_bytes), true);
}

/* The host may free such an array unseen, so only those stay whose end the runtime will hear of. */
static void give_all_back(void) {
    ebbtide_bring_back(everything, true);
    for (Span rest = everything; ebbtide_find_mirror(rest);) {
        Mirror* mirror = ebbtide_find_mirror(rest);
        rest.begin = mirror->span.end;
        if (!mirror->is_checkpoint && mirror->loans == 0) ebbtide_drop_mirror(mirror);
    }
}

void ebbtide_host_uses(const void* array, int32_t writes) {
    if (!array || !ebbtide_lock_device()) return;
    const Mirror* mirror = declared_at(array);
    if (!wait_if_shared(span_of(array, 0, 0, 1)))
        ebbtide_bring_back(mirror ? mirror->span : everything, writes != 0);
    ebbtide_unlock_device();
}

void ebbtide_host_uses_all(void) {
    if (!ebbtide_lock_device()) return;
    ebbtide_finish_streams();
    give_all_back();
    ebbtide_unlock_device();
}

void ebbtide_device_forget(const void* array) {
    if (!array || !ebbtide_lock_device()) return;
    Mirror* mirror = declared_at(array);
    if (mirror)
        ebbtide_drop_mirror(mirror);
    else if (!wait_if_shared(span_of(array, 0, 0, 1)))
        give_all_back();
    ebbtide_unlock_device();
}

void ebbtide_device_release(const void* array, int64_t first, int64_t last, int32_t element_bytes) {
    if (!ebbtide_lock_device()) return;
    Span span = span_of(array, first, last, element_bytes);
    if (residence_of(span) == EBBTIDE_ON_BOTH) ebbtide_finish_streams();
    for (Mirror* mirror = NULL; (mirror = ebbtide_find_mirror(span));) {
        span.begin = mirror->span.end;
        if (--mirror->loans > 0) continue;
        ebbtide_bring_back(mirror->span, false);
        ebbtide_drop_mirror(mirror);
    }
    ebbtide_unlock_device();
}

/* Replaces the mirrors that meet `span` by one that is lent, and that takes over their loans. Two names for
 * one array may each reach a part of it. */
static void lend_anew(Span span) {
    int loans = 1;
    for (Mirror* old = NULL; (old = ebbtide_find_mirror(span));) {
        if (old->loans > 0) span = ebbtide_hull(span, old->span);
        loans += old->loans;
        ebbtide_bring_back(old->span, false);
        ebbtide_drop_mirror(old);
    }
    Mirror* mirror = ebbtide_mirror_of(span);
    mirror->is_whole = true;
    mirror->loans = loans;
}

void ebbtide_device_lend(const void* array, int64_t first, int64_t last, int32_t element_bytes) {
    if (!ebbtide_lock_device()) return;
    const Span span = span_of(array, first, last, element_bytes);
    Mirror* mirror = ebbtide_find_mirror(span);
    if (mirror && mirror->loans > 0 && ebbtide_covers(mirror->span, span))
        mirror->loans++;
    else if (ebbtide_length(span) > 0 && residence_of(span) == EBBTIDE_ON_HOST)
        lend_anew(span);
    ebbtide_unlock_device();
}

static void add_argument(const void* array, Span span, bool writes) {
    if (!ebbtide_lock_device())
        ebbtide_device_fail("a kernel was launched outside the generated routine that begins its work");
    if (is_launched) argument_count = 0;
    is_launched = false;
    if (argument_count == MOST_ARRAYS) ebbtide_device_fail("a kernel has more than %d arrays", MOST_ARRAYS);
    const Mirror* declared = declared_at(array);
    if (declared) span = declared->span;
    /* OpenACC finds an array by its pointer. */
    if (!ebbtide_backend_in_use->copy && ebbtide_length(span) > 0 && span.begin > (const char*)array)
        span.begin = (char*)array;
    arguments[argument_count++] = (Argument){array, span, writes, NULL};
    ebbtide_unlock_device();
}

void ebbtide_kernel_reads(const void* array, int64_t first, int64_t last, int32_t element_bytes) {
    add_argument(array, span_of(array, first, last, element_bytes), false);
}

void ebbtide_kernel_writes(const void* array, int64_t first, int64_t last, int32_t element_bytes) {
    add_argument(array, span_of(array, first, last, element_bytes), true);
}

/* Arguments that share a pointer must share a mirror, since the launcher knows them by that alone. */
static void join_namesakes(void) {
    for (Argument* one = arguments; one < arguments + argument_count; one++)
        for (const Argument* other = arguments; other < arguments + argument_count; other++) {
            if (other->array != one->array || ebbtide_length(other->span) == 0) continue;
            if (ebbtide_length(one->span) == 0) one->span = other->span;
            if (other->span.begin < one->span.begin) one->span.begin = other->span.begin;
            if (other->span.end > one->span.end) one->span.end = other->span.end;
        }
}

int32_t ebbtide_kernel_queue(const char* name) {
    if (!ebbtide_lock_device())
        ebbtide_device_fail("kernel %s was launched outside the generated routine that begins its work",
                            name);
    if (is_launched) argument_count = 0;
    is_launched = true;
    join_namesakes();
    /* A later array may join the mirrors of earlier ones, so all are made before any is looked up. */
    for (size_t k = 0; k < argument_count; k++)
        if (ebbtide_length(arguments[k].span) > 0 && residence_of(arguments[k].span) == EBBTIDE_ON_HOST)
            ebbtide_mirror_of(arguments[k].span);
    Use uses[MOST_ARRAYS];
    size_t use_count = 0;
    for (Argument* one = arguments; one < arguments + argument_count; one++) {
        one->mirror = ebbtide_find_mirror(one->span);
        if (one->mirror) {
            ebbtide_refresh(one->mirror);
            one->mirror->has_changed |= one->writes;
        }
        uses[use_count++] = (Use){one->mirror ? one->mirror->buffer : &callers_memory, one->writes};
    }
    const int stream = ebbtide_schedule(uses, use_count, false);
    ebbtide_counts.launches++;
    ebbtide_trace("launch of %s on stream %d", name, stream);
    ebbtide_unlock_device();
    return stream;
}

void* ebbtide_device_place(const void* array, int64_t* offset) {
    for (const Argument* one = arguments; one < arguments + argument_count; one++) {
        if (one->array != array || !one->mirror) continue;
        *offset = (int64_t)one->mirror->skew + ((intptr_t)array - (intptr_t)one->mirror->span.begin);
        return one->mirror->buffer->memory;
    }
    *offset = (intptr_t)array;
    return NULL;
}

void ebbtide_device_extent(const void* array, int64_t* begin, int64_t* end) {
    *begin = *end = 0;
    for (const Argument* one = arguments; one < arguments + argument_count; one++) {
        if (one->array != array || ebbtide_length(one->span) == 0) continue;
        *begin = (intptr_t)one->span.begin - (intptr_t)array;
        *end = (intptr_t)one->span.end - (intptr_t)array;
    }
}
